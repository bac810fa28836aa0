import { expect, kubelet, kubeletTask, test } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { restartTask } from "../../support/restart-task.ts";
import { barrier, rollStatus, statesOf, taintedNodes, upgradeIn } from "../../support/roll.ts";

inLane(
  "an upgraded node that goes down during the last wave fails the run, and then its check too",
  async ({ cluster }) => {
    const { tasks } = upgradeIn(cluster);
    await cluster.nodes(2);
    const { task, reached, open } = barrier("inventory_hostname == 'node2'");
    const options = { tasks: [task, ...tasks], vars: { slipway_accept: ["NodeNotReady"] } };

    const running = cluster.runPlaybook(options);
    await reached();
    await kubelet.kill(cluster.unique("node1"));
    open();

    const runs = [
      await running,
      ...(await Promise.all([true, false].map((check) => cluster.runPlaybook({ ...options, check })))),
    ];
    expect(runs[0]!.output).toContain("slipway skip node1");
    for (const { status, output } of runs) {
      expect([status, output]).toEqual([
        2,
        expect.stringMatching(/NodeNotReady: Node node1: the roll upgraded it/),
      ]);
      expect(output).not.toMatch(/has finished|would finish/);
    }
  },
);

inLane(
  "an admin's cordon in mid-roll counts against the limit, and a node outside that goes down is named",
  async ({ cluster }) => {
    const { tasks, log } = upgradeIn(cluster);
    await cluster.nodes(4);
    const { task, reached, open } = barrier();

    const running = cluster.runPlaybook({ tasks: [task, ...tasks], args: ["--limit", "!node4"] });
    await reached();
    await Promise.all([cluster.cordon("node3"), kubelet.kill(cluster.unique("node4"))]);
    open();

    const { status, output } = await running;
    expect([status, log()], output).toEqual([2, ["node1"]]);
    expect(output).toMatch(/ForeignCordon: Node node3: someone has cordoned it since the roll began/);
    expect(output).toMatch(/WARNING.*NodeNotReady: Node node4: it is not in the roll/);
  },
);

test("to accept NodeNotReady admits a node that was down before, and not one that the upgrade broke", async ({
  cluster,
}) => {
  const { note, log } = upgradeIn(cluster);
  await cluster.nodes(3);
  await kubelet.kill("node1");

  const { status, output } = await cluster.runPlaybook({
    tasks: [note("{{ inventory_hostname }}"), kubeletTask("kill")],
    vars: { slipway_accept: ["NodeNotReady"], slipway_timeout: 3, slipway_canary: "node1" },
  });

  expect([status, log()], output).toEqual([2, ["node1", "node2"]]);
  expect(await Promise.all(["node1", "node2"].map((node) => cluster.isCordoned(node)))).toEqual([
    false,
    true,
  ]);
});

test("an upgrade that breaks pods reaches one node of twelve, and the drained ones are put back", async ({
  cluster,
}) => {
  const { old, target, note, log } = upgradeIn(cluster);
  await cluster.nodes(12, old);
  await cluster.deployment({ replicas: 12 });

  const { status, output } = await cluster.runPlaybook({
    tasks: [note("{{ inventory_hostname }}"), restartTask({ version: target, breaksPods: true })],
    vars: { slipway_max_unavailable: 4, slipway_timeout: 5, slipway_drain: { timeout: 60 } },
  });

  expect([status, log()], output).toEqual([2, ["node1"]]);
  expect(output).toMatch(/PodNotReady[^]*put back untouched: (node\d+, ){3}node\d+/);
  expect((await statesOf(cluster)).sort()).toEqual([...Array(11).fill(old.version), target]);
  expect([await taintedNodes(cluster), (await rollStatus(cluster)).lock]).toEqual([[], undefined]);
});
