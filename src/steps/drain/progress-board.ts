import type { Finding } from "../../core/findings/finding.ts";
import { pathOf, type Pod } from "../../core/kube/objects.ts";
import { count, listed } from "../../core/text.ts";
import type { Context, Progress } from "../../ports.ts";

/** One progress report for all the nodes that are being emptied. */
export class ProgressBoard {
  readonly #waiting = new Map<string, Progress["waiting"]>();

  constructor(private readonly context: Pick<Context, "progress">) {}

  show(node: string, waits: { pod: Pod; findings: Finding[] }[]): void {
    this.#waiting.set(
      node,
      waits.map(({ pod, findings: [first] }) => ({
        name: pathOf(pod.metadata),
        reason: first?.code === "PodRemains" ? first.message : `${first?.code}: ${first?.message}`,
      })),
    );
    const waiting = [...this.#waiting.values()].flat();
    const headline = `draining ${listed([...this.#waiting.keys()])}: ${count(waiting.length, "pod")} left`;
    this.context.progress({ headline, waiting });
  }

  done(node: string): void {
    this.#waiting.delete(node);
  }
}
