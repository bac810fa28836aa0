import { anyEviction, eventually, expect, requestTo, test, type Matcher } from "../../support/index.ts";
import {
  lockIsFree,
  rollStatus,
  statesOf,
  taintedNodes,
  unreachable,
  upgradeIn,
} from "../../support/roll.ts";

const recording =
  (words: string): Matcher =>
  ({ method, path, body }) =>
    method !== "GET" && path.includes("/nodes/") && body.replaceAll("\\", "").includes(words);

test("killed in each phase and run again each time, a roll ends as an unbroken one does", async ({
  cluster,
  proxy,
}) => {
  const { old, target, tasks, note, log } = upgradeIn(cluster);
  await cluster.nodes(2, old);
  const api = await cluster.deployment({ on: "node1" });
  await Promise.all([cluster.budget(api, { minAvailable: 1 }), cluster.deployment({ on: "node2" })]);
  const watcher = await cluster.watch();
  const vars = {
    slipway_kubeconfig: proxy.kubeconfig,
    slipway_drain: { surge: true },
    slipway_takeover: true,
  };
  const run = (upgrade = tasks) => cluster.runPlaybook({ tasks: upgrade, vars });
  async function killAfter(write: Matcher) {
    const running = run();
    proxy.after(write, () => running.kill());
    expect((await running).signal, running.output()).toBe("SIGKILL");
  }
  const phases = async () => (await rollStatus(cluster)).nodes.map(({ phase }: any) => phase);

  await killAfter(requestTo("POST", "/configmaps"));
  await killAfter(recording('"phase":"cordoned"'));
  await killAfter(requestTo("PATCH", "/pods/"));
  await killAfter(anyEviction);
  expect(await phases()).toEqual(["cordoned", "pending"]);

  const midway = run([note("half"), { "ansible.builtin.raw": "sleep 60" }]);
  await eventually(async () => expect(await log()).toEqual(["half"]));
  midway.kill();
  await midway;
  expect(await phases()).toEqual(["upgrading", "pending"]);
  await lockIsFree(cluster);
  expect(await taintedNodes(cluster)).toEqual([]);
  expect((await rollStatus(cluster)).msg).toMatch(/interrupted or killed/);

  await killAfter(recording('"phase":"verified"'));
  expect(await phases()).toEqual(["verified", "pending"]);
  await killAfter(recording('"phase":"done"'));
  await killAfter(recording('"phase":"done"'));
  expect(await phases()).toEqual(["done", "done"]);
  const last = await run();

  expect(last.status, last.output).toBe(0);
  expect(log()).toEqual(["half", "node1", "node2"]);
  expect(await statesOf(cluster)).toEqual([target, target]);
  const status = await rollStatus(cluster);
  expect([status.roll.state, status.lock, status.surges]).toEqual(["finished", undefined, []]);
  expect((await cluster.get(api)).spec).toEqual(api.spec);
  for (const { metadata } of await cluster.list("Node"))
    expect(
      Object.keys(metadata.annotations).filter((key) => /slipway|autoscaler|karpenter/.test(key)),
    ).toEqual(["slipway.k8s/upgrade"]);
  const seen = await watcher.seen();
  expect([seen.breaches, seen.maxNodesOut, seen.minReady(api)]).toEqual([[], 1, 1]);
});

test("an unreachable or failed host stops the roll and stays cordoned, and the rerun goes on from it", async ({
  cluster,
}) => {
  const { old, target, tasks, log } = upgradeIn(cluster);
  await cluster.nodes(4, old);
  const vars = { slipway_max_unavailable: 2 };

  const lost = await cluster.runPlaybook({ tasks: [{ "ansible.builtin.set_fact": unreachable({}) }], vars });
  expect([lost.status, lost.output]).toEqual([
    2,
    expect.stringMatching(/node1 failed at 'Reach the host'.*run the same playbook again/),
  ]);
  expect(await statesOf(cluster)).toEqual([`${old.version} cordoned`, old.version, old.version, old.version]);

  const breaks = {
    name: "Break",
    "ansible.builtin.fail": { msg: "disk full" },
    when: "inventory_hostname == 'node2'",
  };
  const failed = await cluster.runPlaybook({ tasks: [breaks, ...tasks], vars });
  expect([failed.status, failed.output]).toEqual([
    2,
    expect.stringMatching(/node2 failed at 'Break'.*run the same playbook again/),
  ]);
  expect(await statesOf(cluster)).toEqual([target, `${old.version} cordoned`, target, old.version]);

  const last = await cluster.runPlaybook({ tasks, vars });
  expect(last.status, last.output).toBe(0);
  expect(log()).toEqual(["node1", "node3", "node2", "node4"]);
  expect(await statesOf(cluster)).toEqual(Array(4).fill(target));
});
