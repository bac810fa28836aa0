import type { Node, Pod, Taint } from "../../kube/objects.ts";
import { tolerates } from "../../kube/pods.ts";

/** On the nodes that a roll has still to do, so that an evicted pod goes where it can stay. */
export const STEERING_TAINT: Taint = { key: "slipway.k8s/pending-upgrade", effect: "PreferNoSchedule" };

export function isSteered({ spec }: Pod): boolean {
  return !tolerates(spec, STEERING_TAINT);
}

/**
 * The node that the taint would send all of a pod's evicted replicas to. `untainted` are the nodes without the
 * taint that could take the pod. Among several of them, the scheduler spreads replicas by itself.
 */
export function soleTarget<N>(untainted: Iterable<N>): N | undefined {
  const [first, second] = untainted;
  return second === undefined ? first : undefined;
}

/**
 * Whether draining the wave into `target` would put a workload on one node that has several today. The taint
 * outweighs the scheduler's wish to spread, so it is then held back from every node that the workload can use.
 */
export function wouldPile<N>(homes: N[], wave: ReadonlySet<N>, target: N): boolean {
  return new Set(homes).size > 1 && homes.every((home) => home === target || wave.has(home));
}

/** Nothing where the node is as wanted. A merge patch replaces the whole list, so it names the other taints. */
export function steeringPatch({ spec }: Node, wanted: boolean): object | undefined {
  const all = spec?.taints ?? [];
  const others = all.filter(({ key }) => key !== STEERING_TAINT.key);
  if (wanted === others.length < all.length) return undefined;
  return { spec: { taints: wanted ? [...others, STEERING_TAINT] : others } };
}
