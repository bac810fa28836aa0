import { pathOf, titleOf } from "../../kube/objects.ts";
import type { Model, Replica } from "../model.ts";
import { pickWave } from "./pick-wave.ts";
import { isDowntime, stopsRoll, type Trouble } from "./trouble.ts";
import type { WaveRules } from "./wave-rules.ts";
import { WaveSimulation } from "./wave-simulation.ts";
import { World } from "./world.ts";

/** How often a wave that had to drop nodes takes on others in their place. */
const REFILLS = 3;
/** Up to this width a failed attempt costs little, so every wave is tried at it. */
const NARROW = 8;
/** How much wider than a narrowed wave the next is tried. This doubles with each wave that passes. */
const GROWTH = 0.1;

/** A pod that a wave evicts, in the expected world. */
export interface Eviction {
  replica: Replica;
  node: number;
  /** Where its replacement runs. "same wave" means that it had to wait for the uncordon. */
  lands: "upgraded" | "same wave" | "elsewhere";
  /** Whether its successor starts before it goes. */
  isSurged: boolean;
}

export interface Wave {
  nodes: number[];
  /** Why it is not wider. */
  reason: string;
  evictions: Eviction[];
}

interface Failure {
  culprits: Set<number>;
  reason: string;
}

/** Takes a roll forward a wave at a time, in all worlds at once. */
export class RollSimulation {
  readonly waves: Wave[] = [];
  /** For each world, what happened to its pods. The first world is the expected one. */
  readonly troubles: Trouble[][];
  readonly #worlds: World[];
  readonly #toDo: Set<number>;
  readonly #upgraded = new Set<number>();
  /** The widest wave worth trying, so that a cluster that allows only narrow ones is not tried wide each time. */
  #reach: { width: number; growth: number; reason?: string } = { width: Infinity, growth: GROWTH };
  /** The world that failed last. It is asked first, as it is likely to fail again. */
  #strictest = 0;

  constructor(
    private readonly model: Model,
    private readonly rules: WaveRules,
    rolled: number[],
    worlds: number,
  ) {
    this.#toDo = new Set(rolled);
    this.#worlds = Array.from({ length: worlds }, (_, seed) => new World(model, seed));
    this.troubles = this.#worlds.map(() => []);
  }

  /** Takes the wave, whatever comes of it. */
  force(nodes: number[], reason: string): void {
    const leaving = this.#leaving(nodes);
    const trials = this.#worlds.map((_, index) => this.#simulate(nodes, index));
    this.#keep(nodes, reason, leaving, trials);
  }

  /**
   * Takes the widest wave found that starts with `head`. Takes none if `head` would stop the roll even alone.
   * `otherwise` is the wave's reason where nothing kept a node of the queue out.
   */
  widest(head: number, queue: ReadonlySet<number>, limit: number, otherwise: string): number[] | undefined {
    const width = Math.min(limit, this.#reach.width);
    const dropped = new Set<number>();
    const pick = (start: number[]): ReturnType<typeof pickWave> =>
      pickWave(this.model, this.#worlds[0]!.layout, this.rules.objections, { start, queue, width, dropped });
    const picked = pick([head]);
    let wave = picked.nodes;
    let reason = wave.length === queue.size ? otherwise : (picked.reason ?? this.#reach.reason ?? otherwise);
    for (let attempt = 0; ; attempt++) {
      const failure = this.#attempt(wave, reason);
      if (!failure) {
        if (attempt > 0 && wave.length < width) this.#reachFrom(wave.length, GROWTH, reason);
        else if (wave.length === this.#reach.width) this.#reachFrom(width, 2 * this.#reach.growth, reason);
        return wave;
      }
      if (wave.length === 1) return undefined;
      reason = failure.reason;
      const others = wave.filter((node) => node !== head);
      const blamed = others.filter((node) => failure.culprits.has(node));
      // Where room is short nearly all are to blame, and yet half of them may fit.
      const suspects = blamed.length > 0 ? blamed : others;
      const isPlain = blamed.length > 0 && blamed.length <= others.length / 2 && attempt <= REFILLS;
      const pool = attempt > 2 * REFILLS ? others : suspects;
      for (const node of isPlain ? blamed : pool.slice(Math.floor(pool.length / 2))) dropped.add(node);
      wave = wave.filter((node) => !dropped.has(node));
      if (attempt < REFILLS && width <= NARROW) wave = pick(wave).nodes;
    }
  }

  #reachFrom(passed: number, growth: number, reason: string): void {
    this.#reach = { width: Math.max(NARROW, Math.ceil((1 + growth) * passed)), growth, reason };
  }

  #simulate(wave: number[], index: number): WaveSimulation {
    const world = this.#worlds[index]!;
    if (this.rules.steers) world.steer(wave, this.#toDo);
    return new WaveSimulation(this.model, world, wave, index === 0);
  }

  /** Keeps the wave if it passes in every world. */
  #attempt(wave: number[], reason: string): Failure | undefined {
    const leaving = this.#leaving(wave);
    const trials: WaveSimulation[] = [];
    for (const index of new Set([this.#strictest, ...this.#worlds.keys()])) {
      const trial = (trials[index] = this.#simulate(wave, index));
      const stops = trial.troubles.filter(stopsRoll);
      const culprits = new Set([
        ...stops.map(({ node }) => node),
        ...(wave.length > 1 ? trial.crowding : []),
      ]);
      if (culprits.size === 0) continue;
      trials.forEach((one) => one.takeBack());
      this.#strictest = index;
      return {
        culprits,
        reason: whyNotWider(stops[0] ?? trial.troubles.find(({ node }) => culprits.has(node))),
      };
    }
    this.#keep(wave, reason, leaving, trials);
    return undefined;
  }

  #leaving(wave: number[]): Replica[][] {
    const { residents } = this.#worlds[0]!.layout;
    return wave.map((node) => residents[node]!.filter(({ fate }) => fate !== "stays"));
  }

  #keep(nodes: number[], reason: string, leaving: Replica[][], trials: WaveSimulation[]): void {
    const { layout } = this.#worlds[0]!;
    const members = new Set(nodes);
    const landing = (place: number): Eviction["lands"] =>
      members.has(place) ? "same wave" : this.#upgraded.has(place) ? "upgraded" : "elsewhere";
    const surged = new Set(
      trials[0]!.troubles.flatMap(({ kind, replica }) => (kind === "surged" ? replica : [])),
    );
    const evictions = nodes.flatMap((node, index) =>
      leaving[index]!.map((replica) => ({
        replica,
        node,
        lands: landing(layout.placeOf(replica)),
        isSurged: surged.has(replica),
      })),
    );
    this.waves.push({ nodes, reason, evictions });
    for (const node of nodes) {
      this.#toDo.delete(node);
      this.#upgraded.add(node);
    }
    for (const [index, trial] of trials.entries()) {
      trial.keep();
      for (const trouble of trial.troubles)
        if (index === 0 || stopsRoll(trouble) || isDowntime(trouble)) this.troubles[index]!.push(trouble);
    }
  }
}

function whyNotWider(trouble: Trouble | undefined): string {
  if (!trouble) return "with more nodes, some pods would have no node to go to";
  const { pod, workload } = trouble.replica;
  const title = workload ? titleOf(workload.ref) : `Pod ${pathOf(pod.metadata)}`;
  if (trouble.kind === "downtime") return `with more nodes, ${title} would have no ready pod`;
  if (trouble.kind === "exhausted" || trouble.kind === "spoilt budget")
    return `with more nodes, the budget of ${title} would hold up the drain`;
  if (trouble.kind === "preempted past budget")
    return `with more nodes, ${title} would be preempted past its budget`;
  const why =
    "obstacles" in trouble && trouble.obstacles.length > 0 ? ` (${trouble.obstacles.join("; ")})` : "";
  return `with more nodes, ${title} would have no node to go to${why}`;
}
