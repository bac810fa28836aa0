import { isControlPlane, zoneOf } from "../../kube/node-roles.ts";
import { groupBy } from "../../text.ts";
import { seeded, shuffled } from "./chance.ts";
import { compareNames, type Model } from "../model.ts";
import { untoleratedTaint } from "../scheduler/could-host.ts";
import { stopsRoll } from "./trouble.ts";
import { RollSimulation } from "./roll-simulation.ts";
import type { WaveRules } from "./wave-rules.ts";
import { doubtPending } from "./world.ts";

const FEWEST_WORLDS = 3;
const MOST_WORLDS = 120;
/** Pods and nodes in all worlds together: what bounds the time that a plan takes. */
const EFFORT = 60_000;
const MOST_REORDERINGS = 8;

const CONTROL_PLANE = "control-plane nodes go one at a time";
const RESUMED = "it finishes what an earlier run left cordoned";
const CANARY = "the canary goes alone";
const PUT_OFF = "the node could not be drained in its turn, so it goes alone at the end";

/** Simulates the roll by zone and name. Where that may stick and the cluster is small, looks for an order that does not. */
export function simulateRoll(model: Model, rules: WaveRules): RollSimulation {
  const { nodes } = model.fleet;
  const moving = model.replicas.filter(({ pod }) => model.rolled.has(pod.spec?.nodeName ?? "")).length;
  // A pod that is only counted costs about a fifth of one that is moved.
  const size = nodes.length + moving + (model.replicas.length - moving) / 5;
  const worlds = Math.max(FEWEST_WORLDS, Math.min(MOST_WORLDS, Math.floor(EFFORT / size)));
  const usual = [...nodes.keys()]
    .filter((node) => model.rolled.has(nodes[node]!.metadata.name))
    .sort((a, b) => compareNames(zoneOf(nodes[a]!) ?? "", zoneOf(nodes[b]!) ?? ""));
  doubtPending(model);

  const first = simulateOrder(model, rules, usual, worlds);
  const stops = first.troubles.map((troubles) => troubles.filter(stopsRoll));
  const troubled = new Set(stops.flat().map(({ node }) => node));
  const isLuck = troubled.size > 0 && stops.some((troubles) => troubles.length === 0);
  const tries =
    isLuck && usual.length > 1 ? Math.min(MOST_REORDERINGS, Math.floor(EFFORT / (size * worlds))) : 0;
  for (let seed = 0; seed < tries; seed++) {
    const mixed = seed === 0 ? usual : shuffled(usual, seeded(seed));
    const order = seed % 2 === 0 ? [...new Set([...troubled, ...mixed])] : mixed;
    // Of many orders one may pass by chance, so these face twice the worlds.
    const other = simulateOrder(model, rules, order, 2 * worlds);
    if (!other.troubles.flat().some(stopsRoll)) return other;
  }
  return first;
}

function simulateOrder(model: Model, rules: WaveRules, order: number[], worlds: number): RollSimulation {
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
