import { isControlPlane } from "../kube/node-roles.ts";
import type { Node } from "../kube/objects.ts";
import { matches, parseSelector } from "../kube/selector.ts";
import { groupBy } from "../text.ts";

/** A count, or a percentage such as "25%". */
type Amount = number | string;

/** The roll's limit and soak, and its `pools`, as the options name them. */
export interface PoolSettings {
  max_unavailable: Amount;
  soak?: number;
  pools?: readonly { selector: string; max_unavailable?: Amount; soak?: number }[];
}

/** Nodes that may share a wave. */
export interface Pool {
  /** Absent for the nodes that no selector matches, and for the control plane. */
  selector?: string;
  nodes: string[];
  maxUnavailable: number;
  /** Seconds. */
  soak: number;
}

/** A percentage is rounded down, as Ansible's `serial` is, but never to none. */
export function countOf(amount: Amount, nodes: number): number {
  const exact = String(amount).endsWith("%") ? (parseFloat(String(amount)) * nodes) / 100 : Number(amount);
  return Math.max(1, Math.floor(exact));
}

/**
 * Puts each node of a roll, done or not, into one pool, and gives the pools in the order that they go.
 * A pool's percentage is of its own nodes. A selector that takes no worker gives a pool without nodes.
 *
 * `hostLimits` has each node's `max_unavailable` from the inventory. The highest is the roll's.
 * Nodes with a lower one form a pool of their own, which follows the one that they would be in.
 */
export function poolsOf(
  nodes: Node[],
  { max_unavailable, soak = 0, pools = [] }: PoolSettings,
  hostLimits: Record<string, Amount | undefined> = {},
): Pool[] {
  const limits = new Map(Object.entries(hostLimits));
  const ownLimit = ({ metadata }: Node): number =>
    countOf(limits.get(metadata.name) ?? max_unavailable, nodes.length);
  const ofRoll = nodes.reduce((most, node) => Math.max(most, ownLimit(node)), 1);
  const selectors = pools.map(({ selector }) => parseSelector(selector));
  const members = groupBy(nodes, (node) =>
    isControlPlane(node) ? -1 : selectors.findIndex((selector) => matches(selector, node.metadata.labels)),
  );
  return [...pools.keys(), -1].flatMap((index): Pool[] => {
    const given = pools[index];
    const all = members.get(index) ?? [];
    const limit = given?.max_unavailable === undefined ? ofRoll : countOf(given.max_unavailable, all.length);
    const pool = { selector: given?.selector, nodes: [], maxUnavailable: limit, soak: given?.soak ?? soak };
    if (all.length === 0) return given ? [pool] : [];
    return [...groupBy(all, (node) => (ownLimit(node) < ofRoll ? Math.min(limit, ownLimit(node)) : limit))]
      .sort(([a], [b]) => b - a)
      .map(([maxUnavailable, alike]) => ({
        ...pool,
        maxUnavailable,
        nodes: alike.map(({ metadata }) => metadata.name).sort(),
      }));
  });
}

/** Each node's pool, by the node's name, and so its limit and its soak. */
export function poolsByNode(pools: readonly Pool[]): Map<string, Pool> {
  return new Map(pools.flatMap((pool) => pool.nodes.map((name) => [name, pool])));
}
