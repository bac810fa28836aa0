import { budgetTitle, covers } from "../../core/drain/budgets.ts";
import type { Hold } from "../../core/drain/next-step.ts";
import { LANDING_MS } from "../../core/drain/siblings.ts";
import { isFailing } from "../../core/drain/unready.ts";
import type { Budget, Pod } from "../../core/kube/objects.ts";
import { isFinished, isHealthy, isSurged, isTerminating } from "../../core/kube/pods.ts";
import { isOperated } from "../../core/operators/operators.ts";
import type { Context } from "../../ports.ts";
import { readCovered } from "./read-facts.ts";
import type { Survey } from "./survey.ts";
import { mayNeverAllow } from "./weigh-surge.ts";

const LOOK_MS = 1000;

/** A budget whose pods leave in turns. */
interface Turns {
  uid: string;
  pods: Pod[];
  /** The budget's version at the last eviction, which its status does not yet count. */
  spentIn?: string;
  /** When a pod last went, and when a replacement was last seen on its way. */
  evictedAt?: number;
  movedAt: number;
  lookedAt: number;
}

function isOnItsWay(pod: Pod): boolean {
  const hasPlace = Boolean(pod.spec?.nodeName ?? pod.status?.nominatedNodeName);
  return isTerminating(pod) || (hasPlace && !isHealthy(pod) && !isFinished(pod) && !isFailing(pod));
}

/**
 * A drain ends only if the pods that a budget lets go in turns are replaced elsewhere, while any other pod can wait
 * for its node to come back. So the others leave them the room, until the last turn or until the turns stand still.
 */
export class BudgetsFirst {
  readonly #turns: Turns[];

  constructor(
    private readonly context: Context,
    private readonly survey: Survey,
    going: Pod[],
    /** Whether a pod is on a node that is being emptied, and has yet to be evicted. */
    private readonly isToGo: (pod: Pod) => boolean,
    /** The longest that one turn holds up other pods. */
    private readonly longestMs: number,
  ) {
    const ready = going.filter((pod) => isHealthy(pod) && !isOperated(pod));
    this.#turns = [...(survey.budgets?.items.values() ?? [])].flatMap((budget) => {
      const pods = ready.filter((pod) => covers(budget, pod));
      const allowed = budget.status?.disruptionsAllowed ?? 0;
      // One that unready pods have used up has no turns, and one that never allows has those of a surge.
      const takesTurns = pods.length > allowed && (allowed > 0 || mayNeverAllow(budget));
      return takesTurns ? { uid: budget.metadata.uid, pods, movedAt: 0, lookedAt: 0 } : [];
    });
  }

  holdOf(pod: Pod): Hold | undefined {
    const short = this.#turns.filter((turns) => this.#isShort(turns));
    if (isSurged(pod) || short.some((turns) => includes(turns, pod))) return undefined;
    const moving = short.find((turns) => this.#isMoving(turns));
    const title = moving && budgetTitle(this.#budgetOf(moving)!);
    return title
      ? { why: "waits", reason: `it goes after the pods of ${title}, which need room first` }
      : undefined;
  }

  evicting(pod: Pod): void {
    for (const turns of this.#turns) {
      if (!includes(turns, pod) || !this.#isShort(turns)) continue;
      const budget = this.#budgetOf(turns)!;
      // The others are asked again every few seconds, and refused.
      if (!budget.status?.disruptionsAllowed) continue;
      turns.spentIn = budget.metadata.resourceVersion;
      turns.evictedAt = this.context.clock.now();
    }
  }

  #budgetOf({ uid }: Turns): Budget | undefined {
    return this.survey.budgets?.items.get(uid);
  }

  /** Whether more of its pods have yet to go than it allows now. */
  #isShort(turns: Turns): boolean {
    const budget = this.#budgetOf(turns);
    if (!budget) return false;
    const isStale = budget.metadata.resourceVersion === turns.spentIn;
    return turns.pods.filter(this.isToGo).length > (isStale ? 0 : (budget.status?.disruptionsAllowed ?? 0));
  }

  #isMoving(turns: Turns): boolean {
    const now = this.context.clock.now();
    const waited = now - (turns.evictedAt ??= now);
    if (waited > this.longestMs) return false;
    if (Math.min(waited, now - turns.lookedAt) > LOOK_MS) void this.#look(turns);
    return Math.min(waited, now - turns.movedAt) < LANDING_MS;
  }

  /** A look that fails shows no movement, so the other pods go. */
  async #look(turns: Turns): Promise<void> {
    const { clock } = this.context;
    turns.lookedAt = clock.now();
    const covered = await readCovered(this.context, this.#budgetOf(turns)!).catch(() => []);
    if (covered.some(isOnItsWay)) turns.movedAt = clock.now();
  }
}

function includes({ pods }: Turns, { metadata }: Pod): boolean {
  return pods.some((pod) => pod.metadata.uid === metadata.uid);
}
