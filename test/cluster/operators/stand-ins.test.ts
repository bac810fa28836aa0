import { eventually, expect, isReady, test, type Cluster } from "../../support/index.ts";
import { CloudNativePg } from "../../support/operators/cloudnative-pg.ts";
import { Longhorn } from "../../support/operators/longhorn.ts";

// These use kubectl, so that the stand-ins are not shaped by what they are to test.
const drain = (cluster: Cluster, node: string, timeout: string) =>
  cluster.kubectl(["drain", node, "--delete-emptydir-data", `--timeout=${timeout}`]);

test("the stand-ins free their pods after a cordon, but never a last replica or a lone instance", async ({
  cluster,
}) => {
  const [a, b, c, lone] = await cluster.nodes(4);
  const [longhorn, postgres] = await Promise.all([
    Longhorn.start(cluster, { nodes: [a, b, c, lone], rebuildMs: 200 }),
    CloudNativePg.start(cluster, { on: [a, b, c] }),
    CloudNativePg.start(cluster, { name: "lone", instances: 1, on: [lone] }),
  ]);
  const [volume] = await Promise.all([longhorn.volume("data", [a, b]), longhorn.volume("only", [lone])]);
  await cluster.deployment({ on: a, claims: ["data"] });
  const robustness = async () => (await cluster.get(volume)).status.robustness;
  await eventually(async () => expect(await robustness()).toBe("healthy"));

  await Promise.all([cluster.cordon(a), cluster.cordon(lone)]);
  await eventually(() => expect(postgres.switchovers).toBe(1));
  const [freed, blocked] = await Promise.all([drain(cluster, a, "30s"), drain(cluster, lone, "3s")]);

  expect([freed.status, await cluster.podsOn(a)], freed.stderr).toEqual([0, []]);
  expect([blocked.status, (await cluster.podsOn(lone)).filter(isReady).length]).toEqual([1, 2]);
  expect(await robustness()).toBe("degraded");
  await cluster.uncordon(a);
  await eventually(async () => expect(await robustness()).toBe("healthy"));
  expect((await cluster.get(postgres.object)).status).toMatchObject({
    phase: "Cluster in healthy state",
    readyInstances: 3,
    currentPrimary: "postgres-2",
  });
});

test("a later test sees no operator", async ({ cluster }) => {
  expect(await cluster.list("CustomResourceDefinition")).toEqual([]);
});
