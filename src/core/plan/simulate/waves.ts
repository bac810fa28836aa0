import { isControlPlane, zoneOf } from "../../kube/node-roles.ts";
import { groupBy } from "../../text.ts";
import type { Model } from "../model.ts";
import { untoleratedTaint } from "../scheduler/could-host.ts";
import { RollSimulation } from "./roll-simulation.ts";
import type { WaveRules } from "./wave-rules.ts";

const CONTROL_PLANE = "control-plane nodes go one at a time";
const RESUMED = "it finishes what an earlier run left cordoned";
const CANARY = "the canary goes alone";
const PUT_OFF = "the node could not be drained in its turn, so it goes alone at the end";

/** Cuts the nodes into waves, taking them in `order` as far as the rules leave a choice. */
export function simulateOrder(
  model: Model,
  rules: WaveRules,
  order: number[],
  worlds: number,
): RollSimulation {
  const { nodes } = model.fleet;
  const { maxUnavailable } = rules;
  const nameOf = (node: number): string => nodes[node]!.metadata.name;
  const isLate = (node: number): boolean => rules.late.has(nameOf(node));
  const simulation = new RollSimulation(model, rules, order, worlds);
  const turnOf = (node: number): number => (rules.early.has(nameOf(node)) ? -1 : Number(isLate(node)));
  const rolled = order.toSorted((a, b) => turnOf(a) - turnOf(b));
  const having = (resumed: boolean, control: boolean): number[] =>
    rolled.filter(
      (node) => model.inProgress.has(nameOf(node)) === resumed && isControlPlane(nodes[node]!) === control,
    );
  const byZone = (among: number[]): Map<string | undefined, number[]> =>
    groupBy(among, (node) => zoneOf(nodes[node]!));

  const resumed = having(true, false);
  for (const node of having(true, true)) simulation.force([node], CONTROL_PLANE);
  for (const zone of byZone(resumed).values())
    for (let start = 0; start < zone.length; start += maxUnavailable)
      simulation.force(zone.slice(start, start + maxUnavailable), RESUMED);
  for (const node of having(false, true)) simulation.force([node], CONTROL_PLANE);

  const workers = new Set(having(false, false));
  // A node that cannot be drained now is put off: the others may have made room for it by then.
  const putOff: number[] = [];
  const canary = order.find((node) => nameOf(node) === rules.canary);
  if (canary !== undefined && workers.delete(canary)) simulation.force([canary], CANARY);
  else if (resumed.length === 0) {
    // A canary proves little unless pods can land on it.
    const open = [...workers].filter((node) => !isLate(node) && !untoleratedTaint(undefined, nodes[node]!));
    for (const node of new Set([...open, ...workers])) {
      workers.delete(node);
      if (simulation.widest(node, new Set([node]), CANARY)) break;
      putOff.push(node);
    }
  }

  const turns = groupBy(workers, isLate);
  for (const [late, members] of turns)
    for (const [zone, ofZone] of byZone(members)) {
      const queue = new Set(ofZone);
      const last = `no other node is left${zone ? ` in zone ${zone}` : ""}`;
      const reason = !late && turns.has(true) ? `${last}, except any that hold a primary and go late` : last;
      for (const head of queue) {
        const wave = simulation.widest(head, queue, reason);
        if (!wave) putOff.push(head);
        for (const node of wave ?? [head]) queue.delete(node);
      }
    }
  for (const node of putOff) simulation.force([node], PUT_OFF);
  if (simulation.waves.flatMap((wave) => wave.nodes).length !== order.length)
    throw new Error("the plan's waves do not hold each node once, which is a fault in slipway");
  return simulation;
}
