import { dump } from "js-yaml";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readSnapshot } from "../../../src/files/snapshot.ts";
import { run, temporaryFile, temporaryFolder } from "../../support/process.ts";
import { CLI, runCli } from "../../support/runners.ts";
import { app, nodes } from "../plan/sketch.ts";

const parts: any[][] = JSON.parse(JSON.stringify([nodes(2), app("web", ["n1", "n2"])]));
const listOf = (items: object[]) => ({
  apiVersion: "v1",
  items,
  kind: "List",
  metadata: { resourceVersion: "" },
});
const whole = JSON.stringify(listOf(parts.flat()));
const read = (text: string) => readSnapshot(temporaryFile("dump", text));
const typed = [...new Set(parts.flat().map(({ kind }) => kind))].map((kind) => ({
  kind: `${kind}List`,
  items: parts.flat().flatMap(({ kind: own, apiVersion, ...rest }) => (own === kind ? [rest] : [])),
}));

test.for(
  Object.entries({
    JSON: parts.map((items) => JSON.stringify(listOf(items), undefined, 4)),
    YAML: parts.map((items) => dump(listOf(items))),
    "YAML, each of one kind": typed.map((list) => dump(list)),
    "YAML, each of one kind that it names last": typed.map(({ kind, items }) => dump({ items, kind })),
  }),
)("Lists appended to one file are all read: %s", async ([, texts]) => {
  expect(await read(texts.join(""))).toEqual(await read(whole));
});

const logs =
  "==== START logs for container app of pod shop/web-0 ====\nready\n==== END logs for container app of pod shop/web-0 ====\n";

test.for<[string, string, RegExp]>([
  [
    "appended YAML objects",
    parts
      .flat()
      .map((item) => dump(item))
      .join(""),
    /several YAML outputs.*---/,
  ],
  [
    "an object between Lists",
    [listOf(parts[0]!), parts[1]![0], listOf(parts[1]!)].map((one) => dump(one)).join(""),
    /several YAML outputs/,
  ],
  [
    "a first page before a List",
    dump({ ...listOf(parts[0]!), metadata: { continue: "a" } }) + dump(listOf(parts[1]!)),
    /first page/,
  ],
  [
    "cluster-info dump",
    `${typed.map((list) => JSON.stringify(list)).join("\n")}\n${logs}`,
    /cluster-info dump.*slipway snapshot/,
  ],
  [
    "cluster-info dump -o yaml",
    `${typed.map((list) => dump(list)).join("---\n")}${logs}`,
    /cluster-info dump/,
  ],
  ["UTF-16 without a mark", Buffer.from(whole, "utf16le").toString(), /byte order mark/],
])("%s is refused as what it is", async ([, text, words]) => {
  await expect(read(text)).rejects.toThrow(words);
});

describe.concurrent("slipway plan", () => {
  const inShell = (line: string, snapshot: string) =>
    run("sh", ["-c", `"$1" "$2" ${line}`, snapshot, process.execPath, CLI]);

  test("reads standard input for --snapshot -", async () => {
    const { stdout } = await inShell('plan --snapshot - -o json < "$0"', temporaryFile("dump", whole));
    expect(JSON.parse(stdout).waves).toEqual([["n1"], ["n2"]]);
  });

  test.for(["text", "json"])(
    "prints the plan as %s although the report cannot be written",
    async (output) => {
      const args = ["plan", "--snapshot", temporaryFile("dump", whole), "-o", output];
      const failed = await runCli([...args, "--report", join(temporaryFolder(), "gone/plan.html")]);
      expect(failed).toMatchObject({ status: 2, stdout: (await runCli(args)).stdout });
      expect(failed.stdout).toContain("n2");
      expect(failed.stderr).toMatch(/cannot write the report .*plan.html: there is no such folder/);
    },
  );

  test.for([
    '--snapshot "$0" --report "$0"',
    '--snapshot "$0" --report "$0.link"',
    '--snapshot - --report "$0" < "$0"',
  ])("does not write the report over the snapshot: %s", async (flags) => {
    const snapshot = temporaryFile("dump", whole);
    symlinkSync(snapshot, `${snapshot}.link`);
    expect(await inShell(`plan ${flags}`, snapshot)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("would overwrite the snapshot"),
    });
    expect(readFileSync(snapshot, "utf8")).toBe(whole);
  });
});
