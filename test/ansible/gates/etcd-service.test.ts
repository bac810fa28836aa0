import { etcdService } from "../../support/etcd-service.ts";
import { expect, test } from "../../support/index.ts";
import { barrier, statesOf, upgradeIn } from "../../support/roll.ts";

test("an etcd that runs as a service is asked before the first write, and before each control-plane node", async ({
  cluster,
}) => {
  const { old, target, tasks, log } = upgradeIn(cluster);
  const nodes = await cluster.nodes(3, { controlPlane: true, ...old });
  const etcd = await etcdService(cluster, nodes);
  const upgrading = barrier();
  const vars = { slipway_target_version: target, slipway_timeout: 20, ansible_become: false };
  const roll = (more: object[]) => cluster.runPlaybook({ tasks: [...tasks, ...more], vars });

  await etcd.stop(2);
  const refused = await roll([]);
  expect(refused.status).not.toBe(0);
  expect(refused.output).toMatch(/QuorumAtRisk.*would have 1 without node1.*node3 \(curl/);
  expect([await cluster.audit.writes(), log()]).toEqual([[], []]);

  // With all three up the roll begins, but the first node's member does not come back.
  await etcd.start(2);
  const running = roll([upgrading.task]);
  await Promise.race([upgrading.reached(), running.then(({ output }) => expect.fail(output))]);
  const [first] = log();
  await etcd.stop(nodes.indexOf(first!));
  upgrading.open();
  const { status, output } = await running;

  expect(status).not.toBe(0);
  expect(output).toMatch(new RegExp(`QuorumAtRisk.*Not healthy: ${first} \\(curl`));
  expect(output).not.toContain("its quorum was not checked");
  expect(await statesOf(cluster)).toEqual(nodes.map((node) => (node === first ? target : old.version)));
});
