import { isControlPlane, zoneOf } from "../../kube/node-roles.ts";
import { groupBy } from "../../text.ts";
import { seeded, shuffled } from "./chance.ts";
import { compareNames, type Model } from "../model.ts";
import { stopsRoll } from "./trouble.ts";
import { RollSimulation } from "./roll-simulation.ts";
import { doubtPending } from "./world.ts";

export { isControlPlane, zoneOf };

const FEWEST_WORLDS = 3;
const MOST_WORLDS = 120;
/** Pods and nodes in all worlds together: what bounds the time that a plan takes. */
const EFFORT = 60_000;
const MOST_REORDERINGS = 8;

/** Walks the roll by zone and name. Where that may stick and the cluster is small, looks for an order that does not. */
export function simulateRoll(model: Model, maxUnavailable: number): RollSimulation {
  const { nodes } = model.fleet;
  const moving = model.replicas.filter(({ pod }) => model.rolled.has(pod.spec?.nodeName ?? "")).length;
  // A pod that is only counted costs about a fifth of one that is moved.
  const size = nodes.length + moving + (model.replicas.length - moving) / 5;
  const worlds = Math.max(FEWEST_WORLDS, Math.min(MOST_WORLDS, Math.floor(EFFORT / size)));
  const usual = [...nodes.keys()]
    .filter((node) => model.rolled.has(nodes[node]!.metadata.name))
    .sort((a, b) => compareNames(zoneOf(nodes[a]!) ?? "", zoneOf(nodes[b]!) ?? ""));
  doubtPending(model);

  const first = walk(model, usual, maxUnavailable, worlds);
  const stops = first.troubles.map((troubles) => troubles.filter(stopsRoll));
  const troubled = new Set(stops.flat().map(({ node }) => node));
  const isLuck = troubled.size > 0 && stops.some((troubles) => troubles.length === 0);
  const tries =
    isLuck && usual.length > 1 ? Math.min(MOST_REORDERINGS, Math.floor(EFFORT / (size * worlds))) : 0;
  for (let seed = 0; seed < tries; seed++) {
    const mixed = seed === 0 ? usual : shuffled(usual, seeded(seed));
    const order = seed % 2 === 0 ? [...new Set([...troubled, ...mixed])] : mixed;
    // Of many orders one may pass by chance, so these face twice the worlds.
    const other = walk(model, order, maxUnavailable, 2 * worlds);
    if (!other.troubles.flat().some(stopsRoll)) return other;
  }
  return first;
}

function walk(model: Model, rolled: number[], maxUnavailable: number, worlds: number): RollSimulation {
  const { nodes } = model.fleet;
  const simulation = new RollSimulation(model, worlds);
  const having = (resumed: boolean, control: boolean): number[] =>
    rolled.filter(
      (node) =>
        model.inProgress.has(nodes[node]!.metadata.name) === resumed &&
        isControlPlane(nodes[node]!) === control,
    );
  const byZone = (among: number[]): Iterable<number[]> =>
    groupBy(among, (node) => zoneOf(nodes[node]!)).values();

  for (const node of having(true, true)) simulation.force([node]);
  for (const zone of byZone(having(true, false)))
    for (let start = 0; start < zone.length; start += maxUnavailable)
      simulation.force(zone.slice(start, start + maxUnavailable));
  for (const node of having(false, true)) simulation.force([node]);

  // A node that cannot be drained now is put off: the others may have made room for it by then.
  const putOff: number[] = [];
  let needsCanary = having(true, false).length === 0;
  for (const zone of byZone(having(false, false))) {
    const queue = new Set(zone);
    for (const head of queue) {
      const wave = simulation.widest(head, queue, needsCanary ? 1 : maxUnavailable);
      if (!wave) putOff.push(head);
      needsCanary &&= !wave;
      for (const node of wave ?? [head]) queue.delete(node);
    }
  }
  for (const node of putOff) simulation.force([node]);
  return simulation;
}
