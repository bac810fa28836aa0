import { expect, test } from "../../support/index.ts";

test("the forecast counts the turns of pods that are slow to start, as the cluster shows them", async ({
  cluster,
}) => {
  const [home] = await cluster.nodes(1);
  const web = await cluster.deployment({ replicas: 4, startMs: 2000 });
  await cluster.budget(web, { maxUnavailable: 1 });
  await cluster.nodes(1);

  const { estimate } = await cluster.runModule("upgrade_plan", {
    nodes: [home],
    namespace: cluster.namespace,
  });

  // The last pod's replacement is ready after four starts, one after another.
  expect(estimate.waves).toEqual([expect.toSatisfy((seconds) => seconds >= 4 * 2)]);
});
