import { isControlPlane, zoneOf } from "../../kube/node-roles.ts";
import { groupBy } from "../../text.ts";
import type { Model } from "../model.ts";
import type { Pool } from "../pools.ts";
import { untoleratedTaint } from "../scheduler/could-host.ts";
import { RollSimulation } from "./roll-simulation.ts";
import type { WaveRules } from "./wave-rules.ts";

const CONTROL_PLANE = "control-plane nodes go one at a time";
const RESUMED = "it finishes what an earlier run left cordoned";
export const CANARY = "the canary goes alone";
const PUT_OFF = "the node could not be drained in its turn, so it goes alone, after the others";

/**
 * Cuts the nodes into waves, taking them in `order` as far as the rules leave a choice.
 * Play by play: what an earlier run left cordoned, the control plane, the canary, then each pool by zone.
 */
export function simulateOrder(
  model: Model,
  rules: WaveRules,
  order: number[],
  worlds: number,
): RollSimulation {
  const { nodes } = model.fleet;
  const simulation = new RollSimulation(model, rules, order, worlds);
  const nameOf = (node: number): string => nodes[node]!.metadata.name;
  const isLate = (node: number): boolean => rules.late.has(nameOf(node));
  const isResumed = (node: number): boolean => model.inProgress.has(nameOf(node));
  const isControl = (node: number): boolean => isControlPlane(nodes[node]!);
  const byZone = (among: number[]): Map<string | undefined, number[]> =>
    groupBy(among, (node) => zoneOf(nodes[node]!));
  const byPool = (among: number[]): [Pool, number[]][] => {
    const groups = groupBy(among, (node) => rules.poolOf.get(nameOf(node)));
    return rules.pools.flatMap((pool) => (groups.has(pool) ? [[pool, groups.get(pool)!]] : []));
  };
  let needsCanary = rules.canary !== false && !order.some((node) => isResumed(node) && !isControl(node));

  function takeControlPlane(members: number[]): void {
    const turnOf = (node: number): number =>
      rules.early.has(nameOf(node)) ? -1 : (rules.listed.get(nameOf(node))?.turn ?? Number(isLate(node)));
    for (const node of members.toSorted((a, b) => turnOf(a) - turnOf(b)))
      simulation.force([node], CONTROL_PLANE);
  }

  function takePool({ maxUnavailable, selector }: Pool, members: number[]): void {
    const workers = new Set(members.toSorted((a, b) => Number(isLate(a)) - Number(isLate(b))));
    // A node that cannot be drained now is put off: the others may have made room for it by then.
    const putOff: number[] = [];
    // A canary proves little unless pods can land on it.
    const open = members.filter((node) => !isLate(node) && !untoleratedTaint(undefined, nodes[node]!));
    for (const node of needsCanary ? new Set([...open, ...workers]) : []) {
      workers.delete(node);
      if (simulation.widest(node, new Set([node]), 1, CANARY)) break;
      putOff.push(node);
    }
    const isCanaryPutOff = needsCanary && putOff.length === members.length;
    needsCanary = false;

    const turns = groupBy(workers, isLate);
    for (const [late, ofTurn] of turns)
      for (const [zone, ofZone] of byZone(ofTurn)) {
        const queue = new Set(ofZone);
        const last = `no other node is left${selector ? ` in the pool ${selector}` : ""}${zone ? ` in zone ${zone}` : ""}`;
        const reason =
          !late && turns.has(true) ? `${last}, except any that hold a primary and go late` : last;
        for (const head of queue) {
          const wave = simulation.widest(head, queue, maxUnavailable, reason);
          if (!wave) putOff.push(head);
          for (const node of wave ?? [head]) queue.delete(node);
        }
      }
    for (const [turn, node] of putOff.entries())
      simulation.force([node], isCanaryPutOff && turn === 0 ? CANARY : PUT_OFF);
  }

  const plays = groupBy(order, (node) => rules.listed.get(nameOf(node))?.play ?? rules.listed.size);
  for (const [, play] of [...plays].sort(([a], [b]) => a - b)) {
    const having = (resumed: boolean, control: boolean): number[] =>
      play.filter((node) => isResumed(node) === resumed && isControl(node) === control);
    takeControlPlane(having(true, true));
    for (const [{ maxUnavailable }, resumed] of byPool(having(true, false)))
      for (const zone of byZone(resumed).values())
        for (let start = 0; start < zone.length; start += maxUnavailable)
          simulation.force(zone.slice(start, start + maxUnavailable), RESUMED);
    takeControlPlane(having(false, true));

    const workers = having(false, false);
    const canary = workers.find((node) => nameOf(node) === rules.canary);
    if (canary !== undefined) simulation.force([canary], CANARY);
    needsCanary &&= canary === undefined;
    for (const [pool, members] of byPool(workers.filter((node) => node !== canary))) takePool(pool, members);
  }
  if (simulation.waves.flatMap((wave) => wave.nodes).length !== order.length)
    throw new Error("the plan's waves do not hold each node once, which is a fault in slipway");
  return simulation;
}
