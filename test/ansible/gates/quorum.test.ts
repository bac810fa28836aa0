import { stackedEtcd } from "../../sandbox/sandbox.ts";
import { expect, isReady, test } from "../../support/index.ts";
import { statesOf, upgradeIn } from "../../support/roll.ts";
import { etcdNodes } from "../../support/stacked-etcd.ts";

/** Longer than a write may take, so that two members down together would fail one. */
const MEMBER_START_MS = 5000;

test("a roll writes nothing with an etcd member down, and with all up never loses the quorum", async ({
  cluster,
}) => {
  const { old, target, tasks, log } = upgradeIn(cluster);
  const { nodes, pods, startWriter } = await etcdNodes(cluster, old, MEMBER_START_MS);
  const roll = () =>
    cluster.runPlaybook({ tasks, vars: { slipway_target_version: target, slipway_max_unavailable: 3 } });

  await stackedEtcd.stopMember(nodes[2]);
  await cluster.waitFor(pods[2]!, (pod) => !isReady(pod));
  const refused = await roll();
  expect(refused.status).not.toBe(0);
  expect(refused.output).toMatch(/QuorumAtRisk.*node3 \(its etcd pod is not ready\)/);
  expect([await cluster.audit.writes(), log()]).toEqual([[], []]);

  await stackedEtcd.startMember(nodes[2]);
  await cluster.waitFor(pods[2]!, isReady);
  const writer = startWriter();
  const rolled = await roll();
  const { written, failed } = await writer.stop();

  expect(rolled.status, rolled.output).toBe(0);
  expect(await statesOf(cluster)).toEqual([target, target, target]);
  expect(failed).toBe(0);
  expect(written).toBeGreaterThan(20);
});
