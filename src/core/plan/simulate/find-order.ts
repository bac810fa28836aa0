import { zoneOf } from "../../kube/node-roles.ts";
import { compareNames, type Model } from "../model.ts";
import { seeded, shuffled } from "./chance.ts";
import type { RollSimulation } from "./roll-simulation.ts";
import { stopsRoll } from "./trouble.ts";
import type { WaveRules } from "./wave-rules.ts";
import { simulateOrder } from "./waves.ts";
import { distrustPendingPods } from "./world.ts";

const FEWEST_WORLDS = 3;
const MOST_WORLDS = 120;
/** Pods and nodes in all worlds together: what bounds the time that a plan takes. */
const EFFORT = 60_000;
/** Most orders stick in one of this many worlds, which spares the others. */
const SCREENING_WORLDS = 12;
const MOST_ORDERS = 100;

const maySucceed = ({ troubles }: RollSimulation): boolean => troubles.some((all) => !all.some(stopsRoll));
const mayStick = ({ troubles }: RollSimulation): boolean => troubles.flat().some(stopsRoll);

/**
 * Simulates the roll by zone and name, but first the nodes whose drain frees a budget. Where that may stick and the
 * cluster is small, looks for an order that does not.
 */
export function simulateRoll(model: Model, rules: WaveRules): RollSimulation {
  const { nodes } = model.fleet;
  const moving = model.replicas.filter(({ pod }) => model.rolled.has(pod.spec?.nodeName ?? "")).length;
  // A pod that is only counted costs about a fifth of one that is moved.
  const size = nodes.length + moving + (model.replicas.length - moving) / 5;
  const affordable = Math.floor(EFFORT / size);
  const worlds = Math.max(FEWEST_WORLDS, Math.min(MOST_WORLDS, affordable));
  const byZone = [...nodes.keys()]
    .filter((node) => model.rolled.has(nodes[node]!.metadata.name))
    .sort((a, b) => compareNames(zoneOf(nodes[a]!) ?? "", zoneOf(nodes[b]!) ?? ""));
  const budgets = new Set(model.replicas.flatMap((replica) => replica.budgets));
  const usual = [...new Set([...[...budgets].flatMap(({ spoilt }) => spoilt?.until ?? []), ...byZone])];
  distrustPendingPods(model);

  const first = simulateOrder(model, rules, usual, worlds);
  if (!mayStick(first) || !maySucceed(first) || affordable < MOST_WORLDS) return first;
  const troubled = first.troubles.flatMap((all) => all.filter(stopsRoll).map(({ node }) => node));

  let left = 2 * affordable;
  for (const order of otherOrders(usual, troubled)) {
    if ((left -= SCREENING_WORLDS) < 0) break;
    if (mayStick(simulateOrder(model, rules, order, SCREENING_WORLDS))) continue;
    // Of many orders one may pass by chance, so these face twice the worlds.
    const other = simulateOrder(model, rules, order, 2 * worlds);
    if (!mayStick(other)) return other;
    left -= 2 * worlds;
  }
  return first;
}

/** Each order once. Every second one starts with the nodes that had trouble, while the others still have room. */
function* otherOrders(usual: number[], troubled: number[]): Generator<number[]> {
  const seen = new Set<string>();
  for (let seed = 0; seed < MOST_ORDERS; seed++) {
    const mixed = seed < 2 ? usual : shuffled(usual, seeded(seed));
    const order = seed % 2 === 0 ? [...new Set([...troubled, ...mixed])] : mixed;
    if (!seen.has(order.join())) yield order;
    seen.add(order.join());
  }
}
