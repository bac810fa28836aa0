import { conflictsFor } from "./filters.ts";
import { PENDING, type Layout, type PlacedPod } from "./layout.ts";
import { memo } from "./memo.ts";
import type { NodeSet } from "./node-sets.ts";
import type { Demand, Shape } from "./shapes.ts";

/** How a scheduler chooses among the nodes that fit. */
export interface ScoreWeights {
  /** The weight of keeping replicas apart, where that of an empty node is 1. */
  apart: number;
  /** The weight of the steering taint. */
  taint: number;
  /** The weight of chance, which stands for all the preferences that are not modelled. */
  chance: number;
}

/** Like the real scheduler, this one stops looking in a large cluster once it has a choice. */
const ENOUGH_CHOICE = 6;
const SMALL_SET = 32;
/** Of the room on a node that has just come back. */
const NEARLY_EMPTY = 0.75;

interface Vacancies {
  nodes: Set<number>;
  /** How much of `Layout.vacated` has been taken in. */
  seen: number;
}

export class Scheduler<T extends PlacedPod> {
  /** Nodes that came back and are still nearly empty: worth a look in a large cluster. */
  #returned: number[] = [];
  /** Which nodes have the steering taint. */
  isTainted?: (node: number) => boolean;
  readonly #vacancies = new Map<NodeSet, Map<Demand, Vacancies>>();

  constructor(
    private readonly layout: Layout<T>,
    private readonly weights: ScoreWeights,
    private readonly random: () => number,
  ) {}

  noteReturn(wave: number[]): void {
    const shareOf = (node: number): number => this.layout.freeShare(node);
    const most = wave.reduce((best, node) => Math.max(best, shareOf(node)), 0);
    const empty = this.#returned.filter((node) => shareOf(node) > NEARLY_EMPTY * most);
    this.#returned = [...wave, ...empty.slice(0, SMALL_SET + 8 * wave.length)];
  }

  /** A node that can take the pod, if there is any. */
  choose(pod: T): number | undefined {
    let best: number | undefined;
    let bestScore = -Infinity;
    const { layout, weights } = this;
    const isTainted = weights.taint > 0 && pod.steered ? this.isTainted : undefined;
    for (const node of this.#fitting(pod.shape, isTainted !== undefined)) {
      const penalty = weights.apart * layout.siblingsOn(node, pod) + (isTainted?.(node) ? weights.taint : 0);
      const score = layout.freeShare(node) - penalty + weights.chance * this.random();
      if (score > bestScore) [best, bestScore] = [node, score];
    }
    return best;
  }

  /** Makes room by turning pods of lower priority out of one node, and gives that node and those pods. */
  preempt({ shape }: T, mayGo: (lower: T[]) => T[]): { node: number; victims: T[] } | undefined {
    const { layout } = this;
    for (const node of this.#sample(shape.usable.nodes, SMALL_SET)) {
      if (layout.closed.has(node)) continue;
      const lower = mayGo(layout.residents[node]!.filter((other) => other.shape.priority < shape.priority));
      if (lower.length === 0) continue;
      const fits = (): boolean =>
        layout.shortage(node, shape.demand) < 0 && !conflictsFor(layout, shape)(node);
      for (const other of lower) layout.move(other, PENDING);
      const helps = fits();
      const victims = lower
        .sort((a, b) => b.shape.priority - a.shape.priority)
        .filter((other) => {
          layout.move(other, node);
          if (!helps || fits()) return false;
          layout.move(other, PENDING);
          return true;
        });
      if (helps) return { node, victims };
    }
    return undefined;
  }

  /** A node of another operating system that the real scheduler would give the pod. */
  wrongPlaceFor(shape: Shape): number | undefined {
    const { layout } = this;
    return shape.usable.otherSystem.find(
      (node) =>
        !layout.closed.has(node) &&
        layout.shortage(node, shape.demand) < 0 &&
        !conflictsFor(layout, shape)(node),
    );
  }

  /** Why the open nodes that a pod may use turn it away, as far as a sample of them shows. */
  obstacles(shape: Shape): string[] {
    const { layout } = this;
    const conflictAt = conflictsFor(layout, shape);
    const reasons = new Set<string>();
    for (const node of shape.usable.nodes.slice(0, SMALL_SET)) {
      if (layout.closed.has(node)) continue;
      const lacking = layout.fleet.resources[layout.shortage(node, shape.demand)];
      const reason =
        conflictAt(node) ?? (lacking === "pods" ? "too many pods" : lacking && `too little ${lacking}`);
      if (reason) reasons.add(reason);
    }
    return [...reasons].sort();
  }

  #fitting(shape: Shape, isSteered: boolean): number[] {
    const { layout } = this;
    const { usable, demand } = shape;
    const conflictAt = conflictsFor(layout, shape);
    const fits = (node: number): boolean =>
      layout.shortage(node, demand) < 0 && !layout.closed.has(node) && !conflictAt(node);
    if (usable.nodes.length <= SMALL_SET) return usable.nodes.filter(fits);

    const returned = this.#sample(this.#returned, isSteered ? ENOUGH_CHOICE : 2);
    const found = returned.filter((node) => usable.members.has(node) && fits(node));
    // A node that came back has no taint, so most of the others would lose to it.
    if (isSteered && found.length > 1) return found;
    const start = Math.floor(this.random() * usable.nodes.length);
    const at = (step: number): number => usable.nodes[(start + step) % usable.nodes.length]!;
    let roomy = 0;
    for (let step = 0; step < SMALL_SET && found.length < ENOUGH_CHOICE; step++) {
      if (layout.shortage(at(step), demand) < 0) roomy++;
      if (fits(at(step))) found.push(at(step));
    }
    if (found.length > 0) return found;
    if (roomy > SMALL_SET / 4) {
      for (let step = SMALL_SET; step < usable.nodes.length; step++) if (fits(at(step))) return [at(step)];
      return [];
    }
    const vacancies = this.#vacanciesFor(shape);
    for (const node of vacancies) {
      if (layout.shortage(node, demand) >= 0) vacancies.delete(node);
      else if (fits(node) && found.push(node) === ENOUGH_CHOICE) break;
    }
    return found;
  }

  /** In a full cluster, the few nodes that may have room: without them each pod would try every node. */
  #vacanciesFor({ usable, demand }: Shape): Set<number> {
    const { layout } = this;
    const hasRoom = (node: number): boolean => layout.shortage(node, demand) < 0;
    const ofSet = memo(this.#vacancies, usable, () => new Map<Demand, Vacancies>());
    let known = ofSet.get(demand);
    if (!known || layout.vacated.length - known.seen > usable.nodes.length)
      ofSet.set(
        demand,
        (known = { nodes: new Set(usable.nodes.filter(hasRoom)), seen: layout.vacated.length }),
      );
    for (; known.seen < layout.vacated.length; known.seen++) {
      const node = layout.vacated[known.seen]!;
      if (hasRoom(node) && usable.members.has(node)) known.nodes.add(node);
    }
    return known.nodes;
  }

  #sample(nodes: number[], most: number): number[] {
    const start = Math.floor(this.random() * nodes.length);
    const sample: number[] = [];
    for (let step = 0; step < Math.min(most, nodes.length); step++)
      sample.push(nodes[(start + step) % nodes.length]!);
    return sample;
  }
}
