import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { summaryOf } from "../../../src/core/record/gather.ts";
import { command } from "../../../src/options/commands/history.ts";
import type { Context } from "../../../src/ports.ts";
import { execute } from "../../../src/run/execute.ts";
import { stateUnder } from "../../../src/core/roll/state.ts";
import { archiveRoll } from "../../../src/steps/record/archive.ts";
import { doneUnderName, readTimings } from "../../../src/steps/record/history.ts";
import { observeRoll } from "../../../src/steps/record/observe.ts";
import { MOST_BYTES, readinessIn } from "../../../src/steps/record/packing.ts";
import { storeInSlot } from "../../../src/steps/record/slots.ts";
import { eventually, expect, temporaryFolder, test } from "../../support/index.ts";
import { at, loggedNode, rollOf, timesFrom } from "../../unit/record/example.ts";

const stateOf = ({ roll, nodes }: any) => stateUnder({ all: nodes }, roll);

/** Runs code as a step would. */
async function asStep<T>(kubeconfig: string, work: (context: Context) => Promise<T>, signal?: AbortSignal) {
  let value: T | undefined;
  const step = async (context: Context) => ((value = await work(context)), { msg: "", findings: [] });
  const { result } = await execute(command, step, { kubeconfig }, { signal });
  expect(result.failed, result.msg).toBe(false);
  return { value: value as T, changed: result.changed };
}

/** The roll of this number, whose tasks took as many minutes on its one node. */
function numbered(number: number) {
  const id = `id${number}`;
  const times = timesFrom(number * 86_400, 10, 1, 60 * number, 0, 5);
  return {
    roll: rollOf([["n1"]], {
      id,
      name: `night-${number}`,
      startedAt: at(number * 86_400),
      etcdSnapshot: "n1:/etcd.db",
    }),
    nodes: [loggedNode("n1", { times, evicted: { "Deployment shop/web": number } }, id)],
  };
}

test.concurrent(
  "the last 12 rolls are kept, listed and reported, and tell the next how long tasks take",
  async ({ cluster }) => {
    const { namespace, kubeconfig } = cluster;
    const cli = (...words: string[]) => cluster.runCli([...words, "-n", namespace]);
    const archive = (number: number) =>
      asStep(kubeconfig, (context) => archiveRoll(context, namespace, stateOf(numbered(number))));
    expect(await cli("report")).toMatchObject({ status: 0, stdout: "no roll has been run\n" });

    for (let number = 1; number <= 14; number++) expect((await archive(number)).value.findings).toEqual([]);
    expect((await archive(14)).changed).toBe(false);

    const page = join(temporaryFolder(), "record.html");
    const [history, json, text, forgotten] = await Promise.all([
      cli("history", "-o", "json"),
      cli("report", "night-3", "-o", "json"),
      cli("report", "id4", "--report", page),
      cli("report", "night-2"),
    ]);
    expect(history.json().rolls.map(({ name }: any) => name)).toEqual(
      Array.from({ length: 12 }, (_, index) => `night-${14 - index}`),
    );
    expect(json.json()).toMatchObject({
      changed: false,
      failed: false,
      nodes: [{ name: "n1", seconds: 196, evicted: 3 }],
    });
    expect(text.stdout).toMatch(
      /n1 +done +4 min 16 s[^]*shop\/web +4 +not observed[^]*night-4 has finished[^]*saved to n1:\/etcd.db/,
    );
    expect(readFileSync(page, "utf8")).toContain("The roll night-4 has finished");
    expect(forgotten).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no roll on record has the name or id "night-2"'),
    });

    const { value } = await asStep(kubeconfig, (context) =>
      Promise.all([
        readTimings(context, namespace),
        ...["night-5", "night-1"].map((name) => doneUnderName(context, namespace, { name } as any)),
      ]),
    );
    expect(value).toMatchObject([{ rolls: 3, nodeSeconds: { n1: 13 * 60 } }, new Set(["n1"]), new Set()]);
  },
);

test.concurrent(
  "a ConfigMap that is not ours to read is left alone, and the largest record is accepted",
  async ({ cluster }) => {
    const { namespace, kubeconfig } = cluster;
    const data = { summary: '{"version":2}' };
    const newer = await cluster.create({ kind: "ConfigMap", metadata: { name: "slipway-history-1" }, data });
    const roll = summaryOf(
      stateOf({
        nodes: [],
        roll: rollOf([["n1"]], {
          state: "running",
          stop: { cause: "failed", at: at(0), msg: "語".repeat(9999) },
        }),
      }),
    );
    const [story, readiness] = Object.values(MOST_BYTES).map((bytes) =>
      randomBytes(bytes).toString("base64"),
    );

    await asStep(kubeconfig, (context) =>
      storeInSlot(context, { namespace, roll }, () => ({ story, readiness })),
    );

    expect((await cluster.get(newer)).data).toEqual(data);
    expect((await cluster.runCli(["history", "-n", namespace, "-o", "json"])).json()).toMatchObject({
      rolls: [{ id: roll.id }],
      warnings: [expect.stringContaining("slipway-history-1 was written by a newer slipway")],
    });
    expect((await cluster.runCli(["report", "-n", namespace])).stderr).toContain(
      "slipway-history-2 is damaged",
    );
  },
);

test.concurrent(
  "the observer stores a dip as it happens, adds the next run's, and survives a cut watch",
  async ({ cluster, proxy, expect }) => {
    const { namespace } = cluster;
    await cluster.node();
    const web = await cluster.deployment({ replicas: 2, startMs: 500, hasIp: true });
    const spec = { selector: web.spec.selector.matchLabels, ports: [{ port: 80 }] };
    await cluster.create({ kind: "Service", metadata: { name: "web" }, spec });
    await eventually(async () =>
      expect(
        JSON.stringify(
          await cluster.api.get(`/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`),
        ),
      ).toContain('"ready":true'),
    );
    const stored = async () => {
      const readiness = readinessIn((await cluster.find(["ConfigMap", "slipway-history-1"])) as any);
      return {
        spans: readiness?.spans.length,
        ...readiness?.dips.find((dip) => dip.namespace === namespace && dip.kind === "Deployment"),
        dark: readiness?.dips.find((dip) => dip.namespace === namespace && dip.kind === "Service"),
      };
    };
    async function runWith(pods: number) {
      const stop = new AbortController();
      let isWatching = false;
      const onWatching = () => (isWatching = true);
      const roll = rollOf([["n1"]]);
      const observer = asStep(
        proxy.kubeconfig,
        (context) => observeRoll(context, { namespace, roll, onWatching }),
        stop.signal,
      );
      await eventually(() => expect(isWatching).toBe(true));
      proxy.cutWatches();
      await Promise.all((await cluster.podsOf(web)).slice(0, pods).map((pod) => cluster.remove(pod)));
      await eventually(async () =>
        expect(await stored()).toMatchObject({ ready_before: 2, lowest_ready: 2 - pods }),
      );
      await cluster.settled(web);
      stop.abort();
      await observer;
      return stored();
    }

    const first = await runWith(1);
    const second = await runWith(2);

    expect(first.seconds_below).toBeGreaterThan(0);
    expect(second.seconds_below! - second.seconds_at_lowest!).toBeGreaterThanOrEqual(
      first.seconds_below! - 0.001,
    );
    expect([first.dark, second.dark?.seconds_below]).toEqual([
      undefined,
      expect.toSatisfy((seconds) => seconds > 0.1),
    ]);
    expect(second.spans).toBeGreaterThan(first.spans!);
  },
);

test.concurrent(
  "without its permissions, the history costs one warning and nothing fails",
  async ({ cluster }) => {
    const { namespace } = cluster;
    const { kubeconfig } = await cluster.account([
      { apiGroups: [""], resources: ["configmaps"], verbs: ["create"] },
    ]);
    const { roll, nodes } = numbered(1);
    let wasReleased = false;

    const { value, changed } = await asStep(kubeconfig, (context) =>
      Promise.all([
        archiveRoll(context, namespace, stateOf({ roll, nodes })),
        readTimings(context, namespace),
        doneUnderName(context, namespace, roll),
        observeRoll(context, { namespace, roll, onWatching: () => (wasReleased = true) }),
      ]),
    );

    expect(value).toMatchObject([
      { findings: [{ code: "Forbidden", severity: "warning" }], report: { nodes: [{ seconds: 76 }] } },
      undefined,
      new Set(),
      undefined,
    ]);
    expect([changed, wasReleased]).toEqual([false, true]);
  },
);

test.concurrent("a short outage after a surge that was taken back is recorded", async ({ cluster }) => {
  const { namespace } = cluster;
  const [on] = await Promise.all([cluster.node(), cluster.node({ capacity: { cpu: "100m" } })]);
  const api = await cluster.deployment({ name: "api", on, requests: { cpu: "500m" }, startMs: 400 });
  const stop = new AbortController();
  let isWatching = false;
  const observation = { namespace, roll: rollOf([["n1"]]), onWatching: () => (isWatching = true) };
  const observer = asStep(cluster.kubeconfig, (context) => observeRoll(context, observation), stop.signal);
  await eventually(() => expect(isWatching).toBe(true));

  await cluster.runModule("drain", { name: on, surge: true });
  await cluster.uncordon(on);
  await cluster.settled(api);
  stop.abort();
  await observer;

  const [slot] = await cluster.list("ConfigMap");
  expect(readinessIn(slot as any)?.dips).toContainEqual(
    expect.objectContaining({ namespace, lowest_ready: 0 }),
  );
});
