import type { Budget, Pod } from "../kube/objects.ts";
import { controllerOf, CORDON_TAINT, tolerates } from "../kube/pods.ts";
import type { Refusal } from "./refusal.ts";

export type Request =
  | { state: "sending" }
  | { state: "accepted" }
  | {
      state: "refused";
      refusal: Refusal;
      at: number;
      /** What the pod and its budgets looked like when the request was sent. */
      stamp: string;
    };

export interface Entry {
  /** As last seen. */
  pod: Pod;
  goneAt?: number;
  /** It took the place of an evicted pod that had itself taken the place of one. */
  keepsReturning: boolean;
  /** It took the place of an evicted pod. */
  isReplacement: boolean;
  request?: Request;
  /** As it was when its eviction was last sent. */
  sent?: Pod;
  sentAt?: number;
}

/** Everything that a drain has seen and done on one node, by pod UID. */
export class Ledger {
  readonly #entries = new Map<string, Entry>();
  /** For each owner of an evicted pod: whether a replacement that landed here was evicted too. */
  readonly #hadSecondChance = new Map<string, boolean>();
  /** Evictions that a budget's status, at this resourceVersion, does not show yet. */
  readonly #spent = new Map<string, { version?: string; count: number }>();

  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  observe(pods: ReadonlyMap<string, Pod>, now: number): void {
    for (const [uid, entry] of this.#entries)
      entry.goneAt = pods.has(uid) ? undefined : (entry.goneAt ?? now);
    for (const [uid, pod] of pods) {
      const entry = this.#entries.get(uid);
      if (entry) entry.pod = pod;
      else this.#entries.set(uid, this.#arrival(pod));
    }
  }

  #arrival(pod: Pod): Entry {
    const had = this.#hadSecondChance.get(controllerOf(pod)?.uid ?? "");
    return { pod, isReplacement: had !== undefined, keepsReturning: had === true };
  }

  sending(entry: Entry, now: number): void {
    entry.request = { state: "sending" };
    entry.sent = entry.pod;
    entry.sentAt = now;
    // Noted before the reply, which the replacement can overtake.
    const uid = controllerOf(entry.pod)?.uid;
    if (uid) this.#hadSecondChance.set(uid, entry.isReplacement || this.#hadSecondChance.get(uid) === true);
  }

  /** `budget` is as it was when the request was sent. */
  accepted(entry: Entry, budget: Budget | undefined): void {
    entry.request = { state: "accepted" };
    if (!budget) return;
    const { uid, resourceVersion: version } = budget.metadata;
    this.#spent.set(uid, { version, count: this.#spentOf(budget) + 1 });
  }

  #spentOf({ metadata }: Budget): number {
    const spent = this.#spent.get(metadata.uid);
    return spent && spent.version === metadata.resourceVersion ? spent.count : 0;
  }

  roomIn(budget: Budget): number {
    return (budget.status?.disruptionsAllowed ?? 0) - this.#spentOf(budget);
  }
}

/** Whether a pod's replacement could land on the cordoned node. */
export function mayReturn({ pod, isReplacement }: Entry): boolean {
  return controllerOf(pod) !== undefined && (isReplacement || tolerates(pod.spec, CORDON_TAINT));
}
