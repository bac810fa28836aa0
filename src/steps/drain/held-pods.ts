import type { ClusterFacts } from "../../core/drain/cluster-facts.ts";
import type { Pod } from "../../core/kube/objects.ts";
import type { Context } from "../../ports.ts";
import { FactsReader, type Scene } from "./read-facts.ts";

const AGE_MS = { shared: 1000, onceChanged: 2000, atMost: 10_000 };

interface Known {
  at: number;
  /** The versions of the pod's budgets, and of their specs. */
  versions: string;
  generations: string;
  around?: ClusterFacts;
}

/** The latest facts about each pod that has not simply gone, renewed in the background. */
export class HeldPods {
  readonly reader: FactsReader;
  readonly #known = new Map<string, Known>();
  #sharedSince = 0;

  constructor(scene: Scene) {
    this.reader = new FactsReader(scene);
  }

  #stampOf(pod: Pod): Pick<Known, "versions" | "generations"> {
    const budgets = this.reader.budgetsOf(pod) ?? [];
    return {
      versions: budgets.map(({ metadata }) => metadata.resourceVersion).join(),
      generations: budgets.map(({ metadata }) => `${metadata.uid} ${metadata.generation}`).join(),
    };
  }

  of(pod: Pod): ClusterFacts | undefined {
    const known = this.#known.get(pod.metadata.uid);
    return known && known.generations === this.#stampOf(pod).generations ? known.around : undefined;
  }

  isStale(pod: Pod, now: number): boolean {
    const known = this.#known.get(pod.metadata.uid);
    if (!known) return true;
    const { versions, generations } = this.#stampOf(pod);
    if (generations !== known.generations) return true;
    return now - known.at > (known.versions === versions ? AGE_MS.atMost : AGE_MS.onceChanged);
  }

  /** Reads afresh, and rejects if it cannot. */
  async refresh(context: Context, pods: Pod[]): Promise<void> {
    this.#sharedSince = 0;
    await Promise.all(pods.map((pod) => this.renew(context, pod)));
  }

  async renew(context: Context, pod: Pod): Promise<void> {
    const at = context.clock.now();
    if (at - this.#sharedSince > AGE_MS.shared) {
      this.reader.forget();
      this.#sharedSince = at;
    }
    const known = { at, ...this.#stampOf(pod), around: this.of(pod) };
    this.#known.set(pod.metadata.uid, known);
    known.around = await this.reader.read(context, pod);
  }
}
