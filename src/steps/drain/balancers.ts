import type { Entry } from "../../core/drain/ledger.ts";
import type { Hold } from "../../core/drain/next-step.ts";
import type { Node, Pod } from "../../core/kube/objects.ts";
import { isPerNode, workloadOf } from "../../core/kube/pods.ts";
import type { Clock } from "../../ports.ts";
import type { Guards } from "./guards.ts";
import type { Target } from "./survey.ts";

export interface Balancers {
  /** Takes a node out of the load balancers. Resolves with the time, in ms, at which they will have let go of it. */
  leave(node: Node): Promise<number>;
}

/**
 * When one node leaves the load balancers: as early as is safe. A Service with `externalTrafficPolicy: Local` is
 * served only by the nodes that have its pods.
 */
export class BalancerExit {
  #leaving?: Promise<void>;
  #until = Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly balancers: Balancers,
    private readonly guards: Guards,
    private readonly target: Target,
  ) {}

  #isOnlyHere(pod: Pod): boolean {
    return this.guards.guardOf(pod)?.isUpElsewhere === false;
  }

  /** A pod that has no successor gains nothing from the wait: its Service would only be dark for longer. */
  holdOf(pod: Pod): Hold | undefined {
    if (!this.guards.isLocal(pod) || this.#isOnlyHere(pod) || this.clock.now() >= this.#until)
      return undefined;
    return { why: "balancers", until: this.#leaving && this.#until < Infinity ? this.#until : 0 };
  }

  /** Whether no Service depends on this node any more. */
  mayLeave(holds: Map<Entry, Hold>): boolean {
    // A node that will not be drained goes on serving.
    if (this.#leaving || [...holds.values()].some(({ why }) => why === "refused")) return false;
    const { guards } = this;
    const isNeeded = [...holds].map(([{ pod }, hold]) => {
      if (!guards.isLocal(pod) || hold.why === "terminating") return false;
      const waits = guards.successorHold(pod) !== undefined;
      return this.#isOnlyHere(pod) && (waits || hold.why !== "order");
    });
    if (isNeeded.includes(true)) return false;
    // A DaemonSet's last pods serve for as long as the drain has anything else to do.
    const servesAlone = (pod: Pod): boolean =>
      isPerNode(pod) && guards.isLocal(pod) && !guards.wasUpElsewhere(workloadOf(pod)!);
    const isBusy = [...holds.values()].some(({ why }) => why !== "balancers" && why !== "order");
    const isAwaited = [...holds.values()].some(({ why }) => why === "balancers");
    return isAwaited || !isBusy || ![...this.target.pods.items.values()].some(servesAlone);
  }

  leave(): Promise<void> {
    return (this.#leaving ??= this.balancers
      .leave(this.target.node)
      .then((until) => void (this.#until = until)));
  }

  /** Resolves once a `leave` that has begun is over, well or not. */
  async idle(): Promise<void> {
    await this.#leaving?.catch(() => {});
  }
}
