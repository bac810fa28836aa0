import type { Counter } from "./peers.ts";
import type { Demand, Fleet, Shape } from "./shapes.ts";

export const PENDING = -1;
export const GONE = -2;

/** A pod, and each pod that replaces it. */
export interface PlacedPod {
  id: number;
  shape: Shape;
  /** The same for replicas, which the scheduler likes to keep apart. */
  family: number;
  /** Whether it keeps off nodes that have the steering taint, where it can. */
  steered: boolean;
  /** The ids of the head counts that include it while it has a node. */
  headcounts: number[];
  /** They include only its replacements. */
  countsOnceReplaced?: boolean;
}

const NO_COUNTS: ReadonlyMap<number, number> = new Map();

/** Which pod is where, and the sums that follow from that. Moves can be taken back. */
export class Layout<T extends PlacedPod> {
  readonly residents: T[][];
  readonly pending = new Set<T>();
  /** Nodes that take no new pod. */
  readonly closed = new Set<number>();
  /** Nodes in the order in which they gained room. */
  readonly vacated: number[] = [];
  /** Beside `residents`, and far quicker to search. */
  readonly #families: number[][];
  readonly #places: Int32Array;
  /** How often each pod has left a node. Until it first does it is today's pod, and then its replacement. */
  readonly #departures: Int32Array;
  readonly #free: Float64Array;
  readonly #width: number;
  readonly #headcounts: Int32Array;
  readonly #counts: (Map<number, number> | undefined)[] = [];
  /** Each move since the last commit: its pod, and where that was. */
  #journal: { pods: T[]; places: number[] } = { pods: [], places: [] };

  constructor(
    readonly fleet: Fleet,
    sizes: { pods: number; headcounts: number },
  ) {
    this.residents = fleet.nodes.map(() => []);
    this.#families = fleet.nodes.map(() => []);
    this.#places = new Int32Array(sizes.pods).fill(GONE);
    this.#departures = new Int32Array(sizes.pods);
    this.#free = fleet.allocatable.slice();
    this.#width = fleet.resources.length;
    this.#headcounts = new Int32Array(sizes.headcounts);
  }

  placeOf(pod: T): number {
    return this.#places[pod.id]!;
  }

  isReplaced({ id }: T): boolean {
    return this.#departures[id]! > 0;
  }

  headcount(id: number): number {
    return this.#headcounts[id]!;
  }

  siblingsOn(node: number, { family }: T): number {
    let siblings = 0;
    for (const other of this.#families[node]!) if (other === family) siblings++;
    return siblings;
  }

  /** By domain, without the zeroes. */
  countsOf({ id }: Counter): ReadonlyMap<number, number> {
    return this.#counts[id] ?? NO_COUNTS;
  }

  /** The first resource of which the node has too little, or -1. */
  shortage(node: number, demand: Demand): number {
    const row = node * this.#width;
    for (const { resource, amount } of demand) if (this.#free[row + resource]! < amount) return resource;
    return -1;
  }

  /** From 0 to 1, over cpu, memory and pods. */
  freeShare(node: number): number {
    const row = node * this.#width;
    let sum = 0;
    for (let cell = row; cell < row + 3; cell++)
      sum += this.#free[cell]! / (this.fleet.allocatable[cell] || 1);
    return sum / 3;
  }

  /** `to` is a node, PENDING or GONE. */
  move(pod: T, to: number): void {
    const from = this.placeOf(pod);
    this.#journal.pods.push(pod);
    this.#journal.places.push(from);
    this.#lift(pod);
    if (from >= 0) this.#departures[pod.id]!++;
    this.#put(pod, to);
  }

  commit(): void {
    this.#journal = { pods: [], places: [] };
  }

  /** Takes back every move since the last commit. */
  rollBack(): void {
    const { pods, places } = this.#journal;
    for (let pod = pods.pop(); pod; pod = pods.pop()) {
      const from = places.pop()!;
      this.#lift(pod);
      if (from >= 0) this.#departures[pod.id]!--;
      this.#put(pod, from);
    }
  }

  #lift(pod: T): void {
    const from = this.placeOf(pod);
    if (from === PENDING) this.pending.delete(pod);
    if (from >= 0) {
      const index = this.residents[from]!.lastIndexOf(pod);
      removeAt(this.residents[from]!, index);
      removeAt(this.#families[from]!, index);
      this.#add(pod, from, -1);
      if (this.vacated.at(-1) !== from) this.vacated.push(from);
    }
  }

  #put(pod: T, to: number): void {
    this.#places[pod.id] = to;
    if (to === PENDING) this.pending.add(pod);
    if (to >= 0) {
      this.residents[to]!.push(pod);
      this.#families[to]!.push(pod.family);
      this.#add(pod, to, 1);
    }
  }

  #add({ id: pod, shape, headcounts, countsOnceReplaced }: T, node: number, sign: 1 | -1): void {
    const isOriginal = this.#departures[pod] === 0;
    const demand = shape.held && isOriginal ? shape.held : shape.demand;
    for (const { resource, amount } of demand) this.#free[node * this.#width + resource]! -= sign * amount;
    if (!(countsOnceReplaced && isOriginal)) for (const id of headcounts) this.#headcounts[id]! += sign;
    for (const { id, domainOf } of shape.peers.counted) {
      const domain = domainOf[node]!;
      if (domain < 0) continue;
      const counts = (this.#counts[id] ??= new Map());
      const count = (counts.get(domain) ?? 0) + sign;
      if (count === 0) counts.delete(domain);
      else counts.set(domain, count);
    }
  }
}

function removeAt(list: unknown[], index: number): void {
  list[index] = list.at(-1);
  list.pop();
}
