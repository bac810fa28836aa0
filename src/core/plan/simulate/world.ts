import { zoneOf } from "../../kube/node-roles.ts";
import { isReady } from "../../kube/objects.ts";
import { Layout, PENDING } from "../scheduler/layout.ts";
import { memo } from "../scheduler/memo.ts";
import type { NodeSet } from "../scheduler/node-sets.ts";
import type { Shape } from "../scheduler/shapes.ts";
import { Scheduler, type ScoreWeights } from "../scheduler/scheduler.ts";
import { levelsOf, soleTarget, wouldPile, type PlaceOf } from "../scheduler/steering.ts";
import { seeded, shuffled } from "./chance.ts";
import { mayPreempt, type Model, type Replica } from "../model.ts";

type Order = "chance" | "hardest first" | "easiest first";

interface Behaviour extends ScoreWeights {
  evicts: Order;
  places: Order;
  /** The chance that a pod is placed before the next is evicted. */
  placesAtOnce: number;
  /** By how many rounds of evictions a workload that is at risk may be late. */
  lags: number[];
}

const ANY_LAG = [0, 1, 1, 2, Infinity];

/**
 * The first is what the default scheduler is expected to do. The next two look for deadlock and fragmentation.
 * In the last two, a pod's own preferences outweigh the steering taint.
 */
const behaviours: Behaviour[] = [
  {
    taint: 3,
    apart: 0.6,
    chance: 0,
    evicts: "hardest first",
    places: "hardest first",
    placesAtOnce: 0,
    lags: [1],
  },
  {
    taint: 3,
    apart: 0,
    chance: 0.1,
    evicts: "hardest first",
    places: "easiest first",
    placesAtOnce: 0,
    lags: [Infinity],
  },
  {
    taint: 3,
    apart: 0.3,
    chance: 1,
    evicts: "easiest first",
    places: "easiest first",
    placesAtOnce: 1,
    lags: [0],
  },
  { taint: 3, apart: 0.6, chance: 0.2, evicts: "chance", places: "chance", placesAtOnce: 0.5, lags: ANY_LAG },
  { taint: 0, apart: 0.3, chance: 1, evicts: "chance", places: "chance", placesAtOnce: 0, lags: ANY_LAG },
  { taint: 0, apart: 0, chance: 10, evicts: "chance", places: "chance", placesAtOnce: 0.5, lags: ANY_LAG },
];

/** One way in which a roll may go: where the scheduler puts each pod, and in which order things happen. */
export class World {
  readonly layout: Layout<Replica>;
  readonly scheduler: Scheduler<Replica>;
  readonly behaviour: Behaviour;
  readonly random: () => number;
  readonly #levels: PlaceOf<number>[];
  /** The nodes that are done, in their order. */
  readonly #returned: number[] = [];
  readonly #untainted = new Map<NodeSet, { nodes: number[]; seen: number }>();

  constructor(model: Model, seed: number) {
    const { fleet, replicas, headcounts } = model;
    this.behaviour = behaviours[seed % behaviours.length]!;
    this.random = seeded(seed);
    const zones = fleet.nodes.map(zoneOf);
    this.#levels = levelsOf([...zones.keys()], (node) => zones[node]);
    this.layout = new Layout(fleet, { pods: replicas.length, headcounts });
    this.scheduler = new Scheduler(this.layout, this.behaviour, this.random);
    for (const [index, node] of fleet.nodes.entries())
      if (node.spec?.unschedulable || !isReady(node)) this.layout.closed.add(index);
    for (const replica of replicas) this.layout.move(replica, replica.home);
    this.layout.commit();
  }

  /** Sets the steering taint as the roll does before it drains the wave. `toDo` includes the wave. */
  steer(nodes: number[], toDo: ReadonlySet<number>): void {
    const { layout } = this;
    const wave = new Set(nodes);
    const targets = new Map<NodeSet, unknown[]>();
    const heldBack = new Set<NodeSet>();
    const seen = new Set<Shape>();
    for (const { steered, shape, fate, workload } of nodes.flatMap((node) => layout.residents[node]!)) {
      const { usable } = shape;
      if (fate !== "moves" || !workload || heldBack.has(usable) || seen.has(shape)) continue;
      // Pods of one shape are of one workload, and get the same answer.
      seen.add(shape);
      const sole = memo(targets, usable, () => this.#soleTargets(usable, toDo));
      if (sole.every((target) => target === undefined) || !steered) continue;
      const homes = workload.replicas.map((replica) => layout.placeOf(replica)).filter((home) => home >= 0);
      const piles = (placeOf: PlaceOf<number>, level: number): boolean =>
        sole[level] !== undefined && wouldPile(homes, wave, sole[level], placeOf);
      if (this.#levels.some(piles)) heldBack.add(usable);
    }
    const nodeSets = [...heldBack];
    this.scheduler.isTainted = (node) =>
      toDo.has(node) && !wave.has(node) && !nodeSets.some(({ members }) => members.has(node));
  }

  noteReturn(wave: number[]): void {
    this.#returned.push(...wave);
    this.scheduler.noteReturn(wave);
  }

  hasReturned(node: number): boolean {
    return this.#returned.includes(node);
  }

  /** At each level, the one place that the set's untainted nodes are in, if there is just one. */
  #soleTargets(usable: NodeSet, toDo: ReadonlySet<number>): unknown[] {
    const known = this.#untainted.get(usable);
    const added = known
      ? this.#returned.slice(known.seen).filter((node) => usable.members.has(node))
      : usable.nodes;
    const all = [
      ...(known?.nodes ?? []),
      ...added.filter((node) => !toDo.has(node) && !this.layout.closed.has(node)),
    ];
    // No node gets the taint back, so the first, and at each level one in another place, stand for all.
    const [first] = all;
    const others = this.#levels.flatMap(
      (placeOf) => all.find((node) => placeOf(node) !== placeOf(first!)) ?? [],
    );
    const nodes = first === undefined ? [] : [first, ...others];
    this.#untainted.set(usable, { nodes, seen: this.#returned.length });
    return this.#levels.map((placeOf) => soleTarget(nodes, placeOf));
  }

  /** Whether it is ready when it has a node, at this point of the roll. */
  works(replica: Replica): boolean {
    return replica.healthy || (replica.readySibling !== undefined && this.layout.isReplaced(replica));
  }

  /** The drain reads about a workload that is at risk before it acts, while other pods go and take room. */
  lag(): number {
    const { lags } = this.behaviour;
    return lags[Math.floor(this.random() * lags.length)]!;
  }

  inOrder(order: Order, replicas: Iterable<Replica>): Replica[] {
    const mixed = shuffled(replicas, this.random);
    if (order === "chance") return mixed;
    const sign = order === "hardest first" ? 1 : -1;
    const choiceOf = ({ shape }: Replica): number => shape.usable.nodes.length;
    const sizeOf = ({ shape }: Replica): number => shape.demand[0]?.amount ?? 0;
    return mixed.sort((a, b) => sign * (choiceOf(a) - choiceOf(b) || sizeOf(b) - sizeOf(a)));
  }
}

/**
 * A pod that is pending although the model has a place for it, or could make one, is held up by something else or
 * about to be placed. The roll does not count on it, and does not answer for the pods that it preempts.
 */
export function distrustPendingPods(model: Model): void {
  const pending = model.replicas.filter(
    (one) => one.home === PENDING && (one.healthy || mayPreempt(model, one)),
  );
  if (pending.length === 0 || model.inProgress.size > 0) return;
  const { scheduler, layout } = new World(model, 0);
  for (const replica of pending) {
    const place =
      scheduler.choose(replica) ??
      (mayPreempt(model, replica) ? scheduler.preempt(replica, (all) => all) : undefined);
    layout.rollBack();
    if (place !== undefined) Object.assign(replica, { isHeldUp: true, healthy: false, headcounts: [] });
  }
}
