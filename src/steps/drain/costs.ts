import { costOf, type Cost } from "../../core/drain/losses.ts";
import type { PodPolicy } from "../../core/drain/pod-rules.ts";
import type { Pod } from "../../core/kube/objects.ts";
import type { Context } from "../../ports.ts";
import { FactsReader, type Scene } from "./read-facts.ts";

/** What the eviction of each pod would lose, read when the pod is first seen and again when its wait is over. */
export class Costs {
  readonly reader: FactsReader;
  readonly #known = new Map<string, { cost: Cost; at: number }>();
  readonly #reading = new Set<string>();
  readonly #start: number;

  constructor(
    private readonly context: Context,
    private readonly policy: PodPolicy,
    private readonly scene: Scene,
  ) {
    this.reader = new FactsReader(scene);
    this.#start = context.clock.now();
  }

  async read(pod: Pod, reader = this.reader): Promise<void> {
    const { uid } = pod.metadata;
    const at = this.context.clock.now();
    this.#reading.add(uid);
    const cost = costOf(pod, this.policy, await reader.readLossFacts(this.context, pod));
    this.#known.set(uid, { cost, at });
    this.#reading.delete(uid);
  }

  /** Undefined where it is yet to be read. A Job may have used up its tries during the wait. */
  of(pod: Pod): (Cost & { until: number }) | undefined {
    const known = this.#known.get(pod.metadata.uid);
    if (!known) return undefined;
    const until = this.#start + known.cost.wait * 1000;
    return known.at < until && until <= this.context.clock.now() ? undefined : { ...known.cost, until };
  }

  /** Starts to read what `of` does not know. */
  renew(pods: Pod[]): Promise<void>[] {
    const reader = new FactsReader(this.scene);
    return pods
      .filter((pod) => !this.of(pod) && !this.#reading.has(pod.metadata.uid))
      .map((pod) => this.read(pod, reader));
  }
}
