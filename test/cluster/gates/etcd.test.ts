import { stackedEtcd } from "../../sandbox/sandbox.ts";
import { eventually, expect, isReady, kubelet, test } from "../../support/index.ts";
import { etcdNodes } from "../../support/stacked-etcd.ts";

test("the sandbox's etcd members stop with their nodes, drive their pods, and can lose the quorum", async ({
  cluster,
}) => {
  const { nodes, pods, startWriter } = await etcdNodes(cluster);
  const readiness = () => Promise.all(pods.map(async (pod) => isReady(await cluster.get(pod))));
  const { tally } = startWriter();

  await stackedEtcd.stopMember(nodes[0]);
  await eventually(async () => expect(await readiness()).toEqual([false, true, true]));
  const { written } = tally;
  await eventually(() => expect(tally.written).toBeGreaterThan(written));
  expect(tally.failed).toBe(0);

  const rebooting = kubelet.restart(nodes[1], { downMs: 4500 });
  await eventually(() => expect(tally.failed).toBeGreaterThan(0));
  await rebooting;
  await stackedEtcd.startMember(nodes[0]);
  await eventually(async () => expect(await readiness()).toEqual([true, true, true]));
});
