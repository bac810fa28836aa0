import { STEERING_TAINT } from "../../../src/core/plan/scheduler/steering.ts";
import { drain } from "../../../src/index.ts";
import { command } from "../../../src/options/commands/upgrade-plan.ts";
import { execute } from "../../../src/run/execute.ts";
import { steerEvictions, stopSteering } from "../../../src/steps/roll/steering.ts";
import { eventually, expect, test, type Cluster, type Manifest } from "../../support/index.ts";
import { shippedAccount } from "../../support/rbac.ts";

/** Steers as before this wave, or without a wave stops steering. */
async function steer(cluster: Cluster, wave?: string[], pending: string[] = [], options: Manifest = {}) {
  const { kubeconfig = cluster.kubeconfig, checkMode, meanwhile } = options;
  const { result } = await execute(
    command,
    async (context) => {
      const nodes = await context.read.list("Node", { labelSelector: cluster.nodeSelector });
      await meanwhile?.();
      const steering = wave
        ? steerEvictions(context, { nodes, wave, pending })
        : stopSteering(context, nodes);
      return { msg: "", findings: await steering };
    },
    { kubeconfig },
    { checkMode },
  );
  expect(result.findings).toEqual([]);
  expect(result.failed).toBeFalsy();
  return result;
}

async function empty(cluster: Cluster, name: string, workloads: Manifest[]): Promise<void> {
  expect((await drain({ kubeconfig: cluster.kubeconfig, name })).failed).toBeFalsy();
  await Promise.all(workloads.map((workload) => cluster.settled(workload)));
}

const homesOf = async (cluster: Cluster, workload: Manifest): Promise<string[]> => [
  ...new Set((await cluster.podsOf(workload)).map(({ spec }) => spec.nodeName as string).sort()),
];

const taintsOf = async (cluster: Cluster, node: string): Promise<Manifest[]> =>
  (await cluster.get(["Node", node])).spec.taints ?? [];

test.concurrent(
  "only the nodes still to do get the taint, and no other taint changes",
  async ({ cluster }) => {
    const theirs = { key: "dedicated", value: "db", effect: "PreferNoSchedule" };
    const added = { key: "added", effect: "NoSchedule" };
    const [a, b, c] = await Promise.all([cluster.node(), cluster.node(), cluster.node({ taints: [theirs] })]);
    const all = () => Promise.all([a, b, c].map((node) => taintsOf(cluster, node)));
    await eventually(async () => expect(await all()).toEqual([[], [], [theirs]]));
    const { kubeconfig } = await shippedAccount(cluster, "roll");

    await steer(cluster, [a], [b, c], { checkMode: true });
    expect(await all()).toEqual([[], [], [theirs]]);

    const meanwhile = () => cluster.patch(["Node", c], { spec: { taints: [theirs, added] } });
    await steer(cluster, [a], [b, c], { kubeconfig, meanwhile });
    expect(await all()).toEqual([[], [STEERING_TAINT], [theirs, added, STEERING_TAINT]]);

    cluster.audit.mark();
    await steer(cluster, [b], [c], { kubeconfig });
    expect((await cluster.audit.writes()).filter(({ user }) => user !== cluster.user)).toMatchObject([
      { name: b },
    ]);

    await steer(cluster, undefined, [], { kubeconfig });
    expect(await all()).toEqual([[], [], [theirs, added]]);
    expect((await steer(cluster)).changed).toBe(false);
  },
);

test.concurrent.for([
  ["a taint on every node still to do puts both replicas on the canary", false, 1],
  ["so it is held back, and they stay apart", true, 2],
] as const)("%s", async ([, isSteered, expected], { cluster }) => {
  const [canary, next] = await cluster.nodes(2);
  const web = await cluster.deployment({ replicas: 2 });
  expect(await homesOf(cluster, web)).toHaveLength(2);
  const pending = await cluster.nodes(2);
  for (const node of pending) await cluster.waitFor(["Node", node], ({ spec }) => !spec.taints);

  for (const node of pending) await cluster.patch(["Node", node], { spec: { taints: [STEERING_TAINT] } });
  if (isSteered) await steer(cluster, [next], pending);
  await empty(cluster, next, [web]);

  const homes = await homesOf(cluster, web);
  expect(homes).toContain(canary);
  expect(homes).toHaveLength(expected);
});

test.concurrent("the taint is held back where it would gather replicas in one zone", async ({ cluster }) => {
  const inZone = (zone: string) => cluster.node({ labels: { "topology.kubernetes.io/zone": zone } });
  const [, next] = await Promise.all([inZone("a"), inZone("b")]);
  const web = await cluster.deployment({ replicas: 2 });
  expect(await homesOf(cluster, web)).toHaveLength(2);
  const spare = await Promise.all([inZone("a"), inZone("b")]);
  for (const node of spare) await cluster.waitFor(["Node", node], ({ spec }) => !spec.taints);

  await steer(cluster, [next], [spare[1]]);
  await empty(cluster, next, [web]);

  expect(await homesOf(cluster, web)).toContain(spare[1]);
});

test.concurrent(
  "a steered roll evicts only the canary's pods twice, and piles no workload",
  async ({ cluster }) => {
    const nodes = await cluster.nodes(6);
    const apps = await Promise.all(
      [2, 2, 2, 2, 3, 3, 4].map((replicas) => cluster.deployment({ replicas, requests: { cpu: "500m" } })),
    );
    const spreads = () => Promise.all(apps.map(async (app) => (await homesOf(cluster, app)).length > 1));
    const before = await spreads();
    const onCanary = (await cluster.podsOn(nodes[0])).length;

    for (const [index, node] of nodes.entries()) {
      await steer(cluster, [node], nodes.slice(index + 1));
      await empty(cluster, node, apps);
      await cluster.uncordon(node);
      await cluster.waitFor(["Node", node], ({ spec }) => !spec.taints);
      expect((await spreads()).filter((_, app) => before[app])).not.toContain(false);
      if (index === 1) expect(await cluster.podsOn(nodes[0])).not.toEqual([]);
    }

    expect(before).toContain(true);
    expect(await cluster.audit.evictions()).toHaveLength(18 + onCanary);
  },
);
