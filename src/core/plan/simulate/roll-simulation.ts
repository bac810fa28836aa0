import { memo } from "../scheduler/memo.ts";
import { groupBy } from "../../text.ts";
import type { Model } from "../model.ts";
import { WaveSimulation } from "./wave-simulation.ts";
import { stopsRoll, type Trouble } from "./trouble.ts";
import { World } from "./world.ts";

/** How often a wave that had to drop nodes takes on others in their place. */
const REFILLS = 3;

/** Takes a roll forward a wave at a time, in all worlds at once. */
export class RollSimulation {
  readonly waves: number[][] = [];
  /** For each world, what befell its pods. The first world is the expected one. */
  readonly troubles: Trouble[][];
  readonly #worlds: World[];
  /** The widest wave worth trying, so that a cluster that allows only narrow ones is not tried wide each time. */
  #reach = Infinity;

  constructor(
    private readonly model: Model,
    worlds: number,
  ) {
    this.#worlds = Array.from({ length: worlds }, (_, seed) => new World(model, seed));
    this.troubles = this.#worlds.map(() => []);
  }

  /** Takes the wave, whatever comes of it. */
  force(wave: number[]): void {
    this.#keep(
      wave,
      this.#worlds.map((world, index) => new WaveSimulation(this.model, world, wave, index === 0)),
    );
  }

  /** Takes the widest wave found that starts with `head`. Takes none if `head` would stop the roll even alone. */
  widest(head: number, queue: ReadonlySet<number>, most: number): number[] | undefined {
    const width = Math.min(most, this.#reach);
    const dropped = new Set<number>();
    let wave = this.#pick([head], queue, width, dropped);
    for (let attempt = 0; ; attempt++) {
      const culprits = this.#attempt(wave);
      if (!culprits) {
        this.#reach = attempt > REFILLS ? 2 * wave.length + 2 : 4 * this.#reach;
        return wave;
      }
      if (wave.length === 1) {
        this.#reach = Math.max(4, Math.ceil(width / 2));
        return undefined;
      }
      const others = wave.slice(1);
      const blamed = others.filter((node) => culprits.has(node));
      // Where room is short nearly all are to blame, and yet half of them may fit.
      const suspects = blamed.length > 0 ? blamed : others;
      const isPlain = blamed.length > 0 && blamed.length <= others.length / 2 && attempt <= REFILLS;
      const pool = attempt > 2 * REFILLS ? others : suspects;
      for (const node of isPlain ? blamed : pool.slice(Math.floor(pool.length / 2))) dropped.add(node);
      wave = wave.filter((node) => !dropped.has(node));
      if (attempt < REFILLS) wave = this.#pick(wave, queue, width, dropped);
    }
  }

  /** Adds nodes to a wave, passing over those that would plainly take a workload's last ready pod. */
  #pick(start: number[], queue: ReadonlySet<number>, width: number, dropped: ReadonlySet<number>): number[] {
    const { layout } = this.#worlds[0]!;
    const taken = new Map<number, { pods: number }>();
    const sharesOf = (node: number): [id: number, pods: number][] => {
      const leaving = layout.residents[node]!.filter(
        ({ fate, healthy, workload }) => fate === "moves" && healthy && workload,
      );
      return [...groupBy(leaving, ({ workload }) => workload!.id)].map(([id, replicas]) => [
        id,
        replicas.length,
      ]);
    };
    const take = (node: number): void => {
      for (const [id, pods] of sharesOf(node)) memo(taken, id, () => ({ pods: 0 })).pods += pods;
    };
    const takesLast = ([id, pods]: [number, number]): boolean =>
      taken.has(id) && taken.get(id)!.pods + pods >= layout.headcount(id);

    const wave = new Set(start);
    if (wave.size >= width) return start;
    start.forEach(take);
    let looks = 4 * width + 32;
    for (const node of queue) {
      if (wave.size >= width || looks-- === 0) break;
      if (wave.has(node) || dropped.has(node) || sharesOf(node).some(takesLast)) continue;
      wave.add(node);
      take(node);
    }
    return [...wave].sort((a, b) => a - b);
  }

  /** Keeps the wave if it passes in every world. Otherwise gives the nodes that are to blame. */
  #attempt(wave: number[]): Set<number> | undefined {
    const trials: WaveSimulation[] = [];
    for (const [index, world] of this.#worlds.entries()) {
      const trial = new WaveSimulation(this.model, world, wave, index === 0);
      trials.push(trial);
      const stops = trial.troubles.filter(stopsRoll).map(({ node }) => node);
      const culprits = new Set([...stops, ...(wave.length > 1 ? trial.crowding : [])]);
      if (culprits.size === 0) continue;
      for (const one of trials) one.takeBack();
      return culprits;
    }
    this.#keep(wave, trials);
    return undefined;
  }

  #keep(wave: number[], trials: WaveSimulation[]): void {
    this.waves.push(wave);
    for (const [index, trial] of trials.entries()) {
      trial.keep();
      for (const trouble of trial.troubles)
        if (index === 0 || stopsRoll(trouble)) this.troubles[index]!.push(trouble);
    }
  }
}
