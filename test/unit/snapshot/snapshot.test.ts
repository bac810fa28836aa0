import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { dump } from "js-yaml";
import { describe, expect, test } from "vitest";
import { snapshotOf as saved } from "../../../src/core/snapshot/snapshot.ts";
import { SIZE_LIMIT } from "../../../src/files/snapshot-text.ts";
import { readSnapshot } from "../../../src/files/snapshot.ts";
import type { Manifest } from "../../sandbox/api.ts";
import { run, temporaryFolder } from "../../support/process.ts";
import { CLI, runCli, runModule } from "../../support/runners.ts";
import { example } from "../report/example.ts";
import { app, mounting, node, nodes, snapshotOf } from "../plan/sketch.ts";

function fileOf(content: string | Buffer): string {
  const path = join(temporaryFolder(), "dump");
  writeFileSync(path, content);
  return path;
}

const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
const cluster: Manifest[] = plain(
  [nodes(2), app("wéb", ["n1", "n2"], { budget: { minAvailable: 2 } })].flat(),
);
const listOf = (items: Manifest[]) => ({ apiVersion: "v1", items, kind: "List" });
const json = (value: unknown) => JSON.stringify(value, undefined, 4);
const byKind = (items: Manifest[]) =>
  [...new Set(items.map(({ kind }) => kind))].map((kind) => items.filter((item) => item.kind === kind));
const typedLists = (items: Manifest[]) =>
  byKind(items).map((all) => ({
    items: all.map(({ kind, apiVersion, ...rest }) => rest),
    kind: `${all[0]!.kind}List`,
  }));
const powerShell = (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");

const forms: Record<string, (items: Manifest[]) => string | Buffer> = {
  JSON: (items) => json(listOf(items)),
  "JSON on one line": (items) => JSON.stringify(listOf(items)),
  "a JSON array": json,
  "JSON objects, one after another": (items) => items.map(json).join("\n"),
  "JSON lists of one kind each": (items) => typedLists(items).map(json).join(""),
  "JSON with a BOM and CRLF": (items) => `\ufeff${json(listOf(items)).replaceAll("\n", "\r\n")}`,
  "JSON in big-endian UTF-16": (items) => powerShell(json(listOf(items))).swap16(),
  YAML: (items) => dump(listOf(items)),
  "YAML as kubectl indents it": (items) => `apiVersion: v1\nitems:\n${dump(items)}kind: List\n`,
  "YAML documents": (items) => items.map((item) => `---\n${dump(item)}`).join(""),
  "YAML lists": (items) =>
    byKind(items)
      .map((all) => dump({ kind: "List", items: all }))
      .join("---\n"),
  "YAML lists of one kind each": (items) =>
    typedLists(items)
      .map((list) => dump(list))
      .join("---\n"),
  "YAML from PowerShell": (items) => powerShell(dump(listOf(items))),
};

// A large file is read in pieces. Its bulk is text that looks like the places at which a file is cut.
const bulk = 'é"}],\\ \n---\nitems:\n- kind: Node\n'.repeat(10_000);
const bloated = cluster.map((item) => ({
  ...item,
  metadata: { ...item.metadata, annotations: { a: bulk, b: bulk, c: bulk } },
}));

describe.for([
  ["small", cluster],
  ["large", bloated],
] as const)("a %s dump reads the same as", ([, items]) => {
  test.for(Object.keys(forms))("%s", async (form) => {
    const state = await readSnapshot(fileOf(forms[form]!(items)));
    expect(state.objects.Pod!.map(({ metadata }) => metadata.name)).toEqual(["wéb-0", "wéb-1"]);
    expect(state).toEqual(await readSnapshot(fileOf(json(listOf(cluster)))));
  });
});

const bomb = `a0: &a0 [x]\n${Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]\n`).join("")}`;
const withPod = (spec: Manifest) => json(listOf([node("n1"), ...app("web", ["n1"], { spec })]));

test.for<[string, string | Buffer, RegExp]>([
  ["an empty file", "", /has no nodes .* and no pods/],
  ["no pods", json(listOf(nodes(1))), /has no pods \(kind Pod\)/],
  ["no nodes", json(listOf(app("web", ["n1"]))), /has no nodes \(kind Node\)/],
  ["kubectl's table", "NAME   STATUS\nnode1  Ready\n", /not a dump of Kubernetes objects/],
  ["JSON that is cut short", json(listOf(cluster)).slice(0, -200), /cut short after line \d+/],
  ["YAML that is cut short", dump(listOf(cluster)).replace(/kind: List\n$/, ""), /may be cut short/],
  ["one page of a list", json({ ...listOf(cluster), metadata: { continue: "abc" } }), /first page/],
  ["an alias bomb", bomb, /aliases/],
  ["an archive", gzipSync("{}"), /compressed/],
  ["an endless value", `{"items":["${"x".repeat(18 * 2 ** 20)}`, /16 MiB in one piece/],
  ["a newer format", json({ ...snapshotOf([]), slipway: { version: 2 } }), /newer slipway \(format 2\)/],
  [
    "a field of the wrong type",
    withPod({ tolerations: "all" }),
    /Pod shop\/web-0, spec.tolerations should be a list/,
  ],
  ["a misspelt word", withPod({ tolerations: [{ operator: "exists" }] }), /operator should be spelt Exists/],
  ["a misspelt kind", json(listOf([...cluster, { kind: "pod" }])), /kind should be spelt Pod/],
  [
    "a fault in JSON",
    '{"items": [\n{"kind": "é"},\n{"kind": s3cret}]}',
    /JSON: there is a fault at or after line 3$/,
  ],
  ["a fault in a YAML item", "kind: List\nitems:\n- kind: a\n- kind: *b\n", /YAML or JSON at line 4,/],
  [
    "a named object without a kind",
    json(listOf([{ metadata: { namespace: "shop", name: "web" } }])),
    /without a kind: object 1 \(shop\/web\)/,
  ],
  ["an empty object", dump(listOf([node("n1"), {}])), /object 2 \(after Node n1\)/],
  ["text after a list", `${dump({ kind: "List", items: cluster })}logs\n`, /not a dump/],
  ["a bad quantity", withPod({ overhead: { cpu: "1,5" } }), /spec.overhead.cpu should be a quantity/],
])("%s is refused", async ([, content, cause]) => {
  await expect(readSnapshot(fileOf(content))).rejects.toThrow(cause);
});

test("a file past the size limit is refused unread, and a missing one by name, as bad input", async () => {
  const path = fileOf("{");
  truncateSync(path, SIZE_LIMIT + 1);
  expect(await runCli(["plan", "--snapshot", path])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("the limit is 8 GiB"),
  });
  expect(await runCli(["plan", "--snapshot", `${path}x`])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no such file"),
  });
});

test("a dump says which of the kinds that matter it lacks", async () => {
  const pods = app("db", ["n1"], { kind: "StatefulSet", spec: mounting("disk") }).filter(
    ({ kind }) => kind === "Pod",
  );
  const { findings } = await readSnapshot(fileOf(json(listOf([node("n1"), ...pods]))));
  expect(findings.map(({ object }) => object.kind)).toEqual([
    "PodDisruptionBudget",
    "StatefulSet",
    "PersistentVolumeClaim",
    "Service",
  ]);
});

test("a saved snapshot reads back as it was", async () => {
  const state = await readSnapshot(fileOf(json(example)));
  expect(state.nodes).toHaveLength(10);
  expect(await readSnapshot(fileOf(json(saved(state))))).toEqual(state);
});

describe("with no cluster and no credentials", () => {
  const snapshot = () => fileOf(json(snapshotOf([cluster, node("n3", { version: "v1.34.3" })])));

  test("the module fails on a blocker, unless told otherwise, and leaves out nodes at the target", async () => {
    const args = { snapshot: snapshot(), target_version: "1.34", surge: false };
    expect(await runModule("upgrade_plan", args)).toMatchObject({
      changed: false,
      failed: true,
      feasible: false,
      waves: [["n1"], ["n2"]],
      up_to_date: ["n3"],
    });
    expect(await runModule("upgrade_plan", { ...args, fail_on: "never" })).toMatchObject({
      failed: false,
      feasible: false,
    });
    expect(await runModule("upgrade_plan", { ...args, accept: ["BudgetNeverAllows"] })).toMatchObject({
      failed: false,
      feasible: true,
    });
    expect((await runModule("upgrade_plan", { ...args, nodes: ["n11"] })).msg).toContain("did you mean n1?");
  });

  test("the CLI shows waves and blockers, also from a pipe", async () => {
    const { status, stdout } = await run("sh", [
      "-c",
      'cat "$0" | "$1" "$2" plan --surge=false --snapshot /dev/stdin',
      snapshot(),
      process.execPath,
      CLI,
    ]);
    expect(status).toBe(1);
    expect(stdout).toMatch(/^1 +- +n1 +canary; BLOCKED$/m);
    expect(stdout).toContain("Remedy: pass --surge, or scale Deployment shop/wéb to 3");
  });

  test("the report is written beside JSON output", async () => {
    const report = join(temporaryFolder(), "plan.html");
    const result = await runCli([
      "plan",
      "--snapshot",
      snapshot(),
      "--surge",
      "--report",
      report,
      "-o",
      "json",
    ]);
    expect(result.json().feasible).toBe(true);
    expect(readFileSync(report, "utf8")).toContain("This roll is feasible");
  });
});
