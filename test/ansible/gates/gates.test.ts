import { expect, kubelet, test, waitFor, type Cluster, type Manifest } from "../../support/index.ts";
import { OPERATOR_STATES } from "../../support/operator-states.ts";
import { installKinds } from "../../support/operators/kinds.ts";
import { restartTask } from "../../support/restart-task.ts";
import { statesOf, upgradeIn } from "../../support/roll.ts";

/** Resolves once the node is at that version, and no longer cordoned. */
const upgraded = (cluster: Cluster, node: string, version: string) =>
  waitFor(
    `${node} to be back`,
    async () => {
      const { spec, status } = await cluster.get(["Node", node]);
      return status.nodeInfo.kubeletVersion === version && !spec.unschedulable;
    },
    { timeoutMs: 120_000 },
  );

test("a closed gate fails --check and the start, and stops a roll until Ceph reports anew", async ({
  cluster,
}) => {
  const { old, target, tasks, log } = upgradeIn(cluster);
  await Promise.all([cluster.nodes(2, old), installKinds(cluster, "CephCluster")]);
  const { object } = OPERATOR_STATES["rook-ceph"].states.ok;
  const ceph = await cluster.create({ ...object, kind: "CephCluster", metadata: { name: "ceph" } });
  const queue = await cluster.create({ kind: "ConfigMap", metadata: { name: "q" }, data: { state: "busy" } });
  const resource = { api_version: "v1", kind: "ConfigMap", namespace: cluster.namespace, name: "q" };
  const roll = (vars: Manifest = {}, check = false) =>
    cluster.runPlaybook({
      tasks,
      check,
      vars: {
        slipway_target_version: target,
        slipway_timeout: 4,
        slipway_gates: [{ name: "queues", resource, expr: "data.state == 'idle'" }],
        ...vars,
      },
    });

  for (const { status, output } of [await roll({}, true), await roll()]) {
    expect(status, output).not.toBe(0);
    expect(output).toMatch(/GateClosed.*data.state is \W+busy/);
  }
  expect([log(), await statesOf(cluster)]).toEqual([[], [old.version, old.version]]);

  await cluster.patch(queue, { data: { state: "idle" } });
  const stopped = await roll();
  expect(stopped.status).not.toBe(0);
  expect(stopped.output).toMatch(/GateClosed.*CephCluster.*lastChecked/);
  expect([log(), await statesOf(cluster)]).toEqual([["node1"], [target, old.version]]);

  const report = () => cluster.patch(ceph, { status: { ceph: { lastChecked: new Date().toISOString() } } });
  const rook = setInterval(() => void report().catch(() => undefined), 500);
  cluster.onClose(() => clearInterval(rook));
  const finished = await roll({ slipway_timeout: 60 });
  expect(finished.status, finished.output).toBe(0);
  expect([log(), await statesOf(cluster)]).toEqual([
    ["node1", "node2"],
    [target, target],
  ]);
});

test("after a quick reboot, the node is uncordoned only when it and its pods report from the new boot", async ({
  cluster,
}) => {
  const { target } = upgradeIn(cluster);
  const node = await cluster.node();
  const agent = await cluster.daemonSet();
  const state = async () => {
    const { spec, status } = await cluster.get(["Node", node]);
    const [pod] = await cluster.podsOf(agent);
    return {
      cordoned: spec.unschedulable,
      boot: status.nodeInfo.bootID,
      ...pod!.status.containerStatuses[0],
    };
  };
  const before = await state();

  const tasks = [restartTask({ version: target, quick: { nodeMs: 4000, podsMs: 3000 } })];
  const rolling = cluster.runPlaybook({ tasks });
  await waitFor("the cordon", () => cluster.isCordoned(node));
  await waitFor("the uncordon", async () => !(await cluster.isCordoned(node)));
  const after = await state();

  expect(after.boot).not.toBe(before.boot);
  expect(after).toMatchObject({ restartCount: 1, ready: true });
  const { status, output } = await rolling;
  expect(status, output).toBe(0);
});

test("a DaemonSet pod that needs the uncordon gets it, and one that stays unready stops the roll", async ({
  cluster,
}) => {
  const { old, target, tasks, log } = upgradeIn(cluster);
  await cluster.nodes(3, old);
  await cluster.daemonSet();
  await kubelet.affectPods({ node: "node1", version: target }, { needsUncordon: true });
  await kubelet.affectPods({ node: "node2", version: target }, { state: "unready" });

  const { status, output } = await cluster.runPlaybook({ tasks, vars: { slipway_timeout: 6 } });

  expect(status).not.toBe(0);
  expect(output).toMatch(/PodNotReady.*node2/);
  expect([log(), await statesOf(cluster)]).toEqual([
    ["node1", "node2"],
    [target, `${target} cordoned`, old.version],
  ]);
});

test("a workload that breaks during the soak stops the roll", async ({ cluster }) => {
  const { old, target, tasks, log } = upgradeIn(cluster);
  await cluster.nodes(2, old);
  const web = await cluster.deployment({ name: "web", replicas: 2, on: "node1" });

  const rolling = cluster.runPlaybook({ tasks, vars: { slipway_soak: "2m" } });
  await upgraded(cluster, "node1", target);
  await rolling.waitForOutput("stays healthy");
  await cluster.behave((await cluster.podsOf(web))[0]!, { state: "crash-loop" });
  const { status, output } = await rolling;

  expect(status).not.toBe(0);
  expect(output).toMatch(/PodNotReady.*during the soak.*crashes/);
  expect([log(), await statesOf(cluster)]).toEqual([["node1"], [target, old.version]]);
});
