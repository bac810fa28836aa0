import type { Node, Pod, Taint } from "../../kube/objects.ts";
import { tolerates } from "../../kube/pods.ts";

/** On the nodes that a roll has still to do, so that an evicted pod goes where it can stay. */
export const STEERING_TAINT: Taint = { key: "slipway.k8s/pending-upgrade", effect: "PreferNoSchedule" };

export function isSteered({ spec }: Pod): boolean {
  return !tolerates(spec, STEERING_TAINT);
}

/** Tells a node's place at one level, such as its zone. Undefined where it has none. */
export type PlaceOf<N> = (node: N) => unknown;

/** The levels at which replicas are kept apart: nodes, and zones where there are several. */
export function levelsOf<N>(nodes: N[], zoneOf: (node: N) => string | undefined): PlaceOf<N>[] {
  const zones = new Set(nodes.flatMap((node) => zoneOf(node) ?? []));
  return zones.size > 1 ? [(node) => node, zoneOf] : [(node) => node];
}

/**
 * The place that the taint would send all of a pod's evicted replicas to. `untainted` are the nodes without the
 * taint that could take the pod. Among several places, the scheduler spreads replicas by itself.
 */
export function soleTarget<N>(untainted: Iterable<N>, placeOf: PlaceOf<N>): unknown {
  const places = new Set<unknown>();
  for (const node of untainted) if (places.add(placeOf(node)).size > 1) return undefined;
  return [...places][0];
}

/**
 * Whether draining the wave into `target` would put a workload in one place that has several today. The taint
 * outweighs the scheduler's wish to spread, so it is then held back from every node that the workload can use.
 */
export function wouldPile<N>(
  homes: N[],
  wave: ReadonlySet<N>,
  target: unknown,
  placeOf: PlaceOf<N>,
): boolean {
  return (
    new Set(homes.map(placeOf)).size > 1 && homes.every((home) => placeOf(home) === target || wave.has(home))
  );
}

/** Nothing where the node is as wanted. A merge patch replaces the whole list, so it names the other taints. */
export function steeringPatch({ spec }: Node, wanted: boolean): object | undefined {
  const all = spec?.taints ?? [];
  const others = all.filter(({ key }) => key !== STEERING_TAINT.key);
  if (wanted === others.length < all.length) return undefined;
  return { spec: { taints: wanted ? [...others, STEERING_TAINT] : others } };
}
