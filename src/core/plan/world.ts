import { isReady } from "../objects.ts";
import { Layout, PENDING } from "../scheduling/layout.ts";
import { Scheduler, type Taste } from "../scheduling/scheduler.ts";
import type { Model, Replica } from "./model.ts";

type Order = "chance" | "hardest first" | "easiest first";

interface Temper extends Taste {
  evicts: Order;
  places: Order;
  /** The chance that a pod is placed before the next is evicted. */
  haste: number;
}

/** The first is what the default scheduler is expected to do. The next two look for deadlock and fragmentation. */
const tempers: Temper[] = [
  { apart: 0.6, chance: 0, evicts: "hardest first", places: "hardest first", haste: 0 },
  { apart: 0, chance: 0.1, evicts: "hardest first", places: "easiest first", haste: 0 },
  { apart: 0.3, chance: 1, evicts: "easiest first", places: "easiest first", haste: 1 },
  { apart: 0.6, chance: 0.2, evicts: "chance", places: "chance", haste: 0.5 },
  { apart: 0.3, chance: 1, evicts: "chance", places: "chance", haste: 0 },
  { apart: 0, chance: 10, evicts: "chance", places: "chance", haste: 0.5 },
];

const FEWEST_WORLDS = 3;
const MOST_WORLDS = 120;
/** Pods in all worlds together. */
const EFFORT = 60_000;

/** One way in which a roll may go: where the scheduler puts each pod, and in which order things happen. */
export class World {
  readonly layout: Layout<Replica>;
  readonly scheduler: Scheduler<Replica>;
  readonly temper: Temper;
  readonly random: () => number;

  constructor(model: Model, seed: number) {
    const { fleet, replicas, headcounts } = model;
    this.temper = tempers[seed % tempers.length]!;
    this.random = seeded(seed);
    this.layout = new Layout(fleet, { tenants: replicas.length, headcounts });
    this.scheduler = new Scheduler(this.layout, this.temper, this.random);
    for (const [index, node] of fleet.nodes.entries())
      if (node.spec?.unschedulable || !isReady(node)) this.layout.closed.add(index);
    for (const replica of replicas) this.layout.move(replica, replica.home);
    this.layout.commit();
  }

  shuffled<T>(items: Iterable<T>): T[] {
    const result = [...items];
    for (let index = result.length - 1; index > 0; index--) {
      const other = Math.floor(this.random() * (index + 1));
      [result[index], result[other]] = [result[other]!, result[index]!];
    }
    return result;
  }

  inOrder(order: Order, replicas: Iterable<Replica>): Replica[] {
    const shuffled = this.shuffled(replicas);
    if (order === "chance") return shuffled;
    const sign = order === "hardest first" ? 1 : -1;
    const size = ({ shape }: Replica): number => shape.demand[0]?.amount ?? 0;
    return shuffled.sort(
      (a, b) => sign * (a.shape.pool.nodes.length - b.shape.pool.nodes.length || size(b) - size(a)),
    );
  }
}

/** As many worlds as the cluster's size allows, the expected one first. */
export function worldsOf(model: Model): World[] {
  const size = model.replicas.length + model.fleet.nodes.length;
  const amount = Math.max(FEWEST_WORLDS, Math.min(MOST_WORLDS, Math.floor(EFFORT / size)));
  if (model.inProgress.size === 0) doubtPending(model);
  return Array.from({ length: amount }, (_, seed) => new World(model, seed));
}

/** A pod that is pending although the model has a place for it is held up by something else: do not count on it. */
function doubtPending(model: Model): void {
  const pending = model.replicas.filter(({ home, healthy }) => home === PENDING && healthy);
  if (pending.length === 0) return;
  const { scheduler } = new World(model, 0);
  for (const replica of pending)
    if (scheduler.choose(replica) !== undefined) Object.assign(replica, { healthy: false, headcounts: [] });
}

/** Mulberry32: the plan must be the same on every run. */
function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}
