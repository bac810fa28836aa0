import type { Manifest } from "../../sandbox/api.ts";
import type { Cluster } from "../../support/cluster.ts";
import type { Dice } from "../dice.ts";

export interface Scene {
  /** The nodes to roll. One more, which no roll touches, gives their pods room. */
  nodes: string[];
  limit: number;
  /** The kubelet version of a patched node. */
  version: string;
  deployments: Manifest[];
  /** The role's variables, for every run. */
  vars: Manifest;
  /** Whether a handler patches the node, where otherwise a task does. */
  byHandler: boolean;
  /** Whether the roll spans plays of the user's own. */
  inPlays: boolean;
}

export async function setScene(cluster: Cluster, dice: Dice): Promise<Scene> {
  const old = `v1.${cluster.minor - 1}.0`;
  const count = dice.pick([2, 2, 2, 2, 3]);
  const nodes = (await cluster.nodes(count + 1, { version: old })).slice(0, count);
  const on = () => ({ on: dice.pick(nodes), startMs: dice.between(20, 400), stopMs: dice.between(20, 300) });
  const guarded = async (coming: Promise<Manifest>, budget: Manifest): Promise<Manifest> => {
    const workload = await coming;
    await cluster.budget(workload, budget);
    return workload;
  };
  const surge = dice.chance(0.3);
  const storage = dice.chance(0.5) ? { labels: cluster.lane } : undefined;
  const workloads = await Promise.all([
    guarded(
      cluster.deployment({ name: "web", replicas: 3, ...on() }),
      dice.pick([{ maxUnavailable: 1 }, { minAvailable: 2 }]),
    ),
    guarded(cluster.statefulSet({ name: "db", replicas: 2, storage, ...on() }), { maxUnavailable: 1 }),
    surge && guarded(cluster.deployment({ name: "solo", ...on() }), { minAvailable: 1 }),
    dice.chance(0.3) && cluster.daemonSet(),
  ]);
  // Without a target, as when the system is patched, no version shows whether a node is done.
  const version = dice.chance(0.5) ? `v${cluster.sandbox.version}` : old;
  const limit = count === 3 ? 2 : 1;
  const inPlays = dice.chance(0.3);
  const pools = dice.chance(0.3) && [{ selector: `kubernetes.io/hostname=${nodes.at(-1)}`, soak: 1 }];
  return {
    nodes,
    inPlays,
    limit,
    version,
    deployments: workloads.filter((one): one is Manifest => one && one.kind === "Deployment"),
    byHandler: dice.chance(0.3),
    vars: {
      slipway_namespace: cluster.namespace,
      slipway_drain: { surge },
      slipway_max_unavailable: limit,
      slipway_timeout: "60s",
      slipway_load_balancer_wait: 1,
      ...(inPlays && { slipway_hosts: "nodes" }),
      ...(pools && { slipway_pools: pools }),
      ...(version !== old && { slipway_target_version: version }),
      ...(dice.chance(0.5) && { slipway_name: "monthly" }),
      ...(dice.chance(0.3) && { slipway_exclude_from_load_balancers: true }),
    },
  };
}
