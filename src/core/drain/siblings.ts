import { conditionOf, pathOf, type Pod } from "../kube/objects.ts";
import { isActive, isHealthy, isSurged, isTerminating, isUnschedulable } from "../kube/pods.ts";
import { troubleOf } from "../workloads/pod-trouble.ts";
import { isFailing } from "./unready.ts";
import type { UnwrittenBudget } from "./unwritten.ts";

/** How long a new pod may stay unschedulable, or refused, before nothing waits for it any more. */
export const LANDING_MS = 5000;

/** A workload as it is now. */
export interface Sight {
  pods: Pod[];
  desired: number;
  minReadySeconds: number;
  /** Why its controller cannot create a pod. */
  failure?: string;
}

export interface Drain {
  /** Whether a pod is on one of the nodes that are drained. */
  isLeaving: (pod: Pod) => boolean;
  /** Whether its eviction has been sent, and not refused. */
  isEvicted: (pod: Pod) => boolean;
  /** How long to wait for a pod where there are signs that it will never be ready. */
  doubtMs: number;
}

/** What must hold before a pod goes. */
export interface Needs {
  unwritten: UnwrittenBudget | undefined;
  /** Its written budget allows no eviction without an extra pod. */
  extraPod: boolean;
  /** A pod on a drained node does not stand in for it, as that node leaves the load balancers. */
  otherNode: boolean;
  maySurge: boolean;
  /** The claims that no other node can use while it runs. */
  heldClaims: string[];
}

export type Turn =
  /** `obstacle` is why it waits no longer. `isLast` says that no available pod is left then. */
  | { next: "go"; isLast: boolean; obstacle?: string }
  /** "queue": for a pod of the same workload to be evicted. */
  | { next: "wait" | "queue"; reason: string }
  | { next: "surge" }
  | { next: "undoSurge"; obstacle: string };

interface Seen {
  state: "ready" | "unschedulable" | "starting";
  since: number;
  firstSeen: number;
  /** It was made during the drain. */
  isNew: boolean;
}

function stateOf(pod: Pod): Seen["state"] {
  if (isHealthy(pod)) return "ready";
  return isUnschedulable(pod) && !pod.status?.nominatedNodeName ? "unschedulable" : "starting";
}

/** Follows the pods of one workload through a drain, and says whose turn it is to go. */
export class Siblings {
  readonly #seen = new Map<string, Seen>();
  #sight: Sight = { pods: [], desired: 0, minReadySeconds: 0 };
  #now = 0;
  #firstLook: number | undefined;
  /** When it last had all its pods, and when an evicted one last held a name, a quota or a place. */
  #lastWhole = 0;
  #lastEnding = 0;
  /** It had running pods that were not ready, as standbys are: a new one may never be. */
  #hadUnready = false;
  #hasReturned = false;
  /** When a pod was taken out of its ReplicaSet, until its successor is seen. */
  #surgedAt: number | undefined;

  constructor(private readonly drain: Drain) {}

  observe(sight: Sight, now: number): void {
    const isNew = this.#firstLook !== undefined;
    this.#firstLook ??= now;
    const wasSurged = new Set(this.#sight.pods.filter(isSurged).map(({ metadata }) => metadata.uid));
    if (isNew && sight.pods.some((pod) => isSurged(pod) && !wasSurged.has(pod.metadata.uid)))
      this.#surgedAt = now;
    if (sight.pods.some(({ metadata }) => !this.#seen.has(metadata.uid))) this.#surgedAt = undefined;
    [this.#sight, this.#now] = [sight, now];
    for (const pod of sight.pods) {
      const [state, before] = [stateOf(pod), this.#seen.get(pod.metadata.uid)];
      if (before?.state === state) continue;
      // Times from the cluster are used only for what came before the drain, as its clocks may differ from ours.
      const earlier = (time = ""): number => (before || isNew ? now : Math.min(now, Date.parse(time) || now));
      const condition = conditionOf(pod, state === "ready" ? "Ready" : "PodScheduled");
      const firstSeen = before?.firstSeen ?? earlier(pod.metadata.creationTimestamp);
      const since = earlier(condition?.lastTransitionTime);
      this.#seen.set(pod.metadata.uid, { state, since, firstSeen, isNew: before?.isNew ?? isNew });
      this.#hadUnready ||= !isNew && isActive(pod) && state !== "ready" && pod.status?.phase === "Running";
    }
    this.#hasReturned ||= sight.pods.some((pod) => this.#of(pod).isNew && this.drain.isLeaving(pod));
    if (!isNew || !this.#isShort) this.#lastWhole = now;
    if (sight.pods.some(this.drain.isEvicted)) this.#lastEnding = now;
  }

  #of({ metadata }: Pod): Seen {
    return this.#seen.get(metadata.uid)!;
  }

  get #staying(): Pod[] {
    return this.#sight.pods.filter((pod) => isActive(pod) && !this.drain.isEvicted(pod));
  }

  get #isShort(): boolean {
    return this.#staying.filter((pod) => !isSurged(pod)).length < this.#sight.desired;
  }

  #isAvailable(pod: Pod): boolean {
    const { state, since } = this.#of(pod);
    return state === "ready" && this.#now - since >= this.#sight.minReadySeconds * 1000;
  }

  /** Why waiting for a pod that is not available cannot help. */
  #whyHopeless(pod: Pod, { heldClaims }: Needs): string | undefined {
    const { state, since, firstSeen, isNew } = this.#of(pod);
    if (state === "ready") return undefined;
    const name = pathOf(pod.metadata);
    const claim = pod.spec?.volumes?.find((one) =>
      heldClaims.includes(one.persistentVolumeClaim?.claimName ?? ""),
    );
    if (claim) return `${name} needs the same claim, which can be on one node only`;
    if (state === "unschedulable")
      return this.#now - Math.max(since, this.#lastEnding) > LANDING_MS
        ? `${name} has nowhere to land: ${troubleOf(pod).phrase}`
        : undefined;
    const isInDoubt = !isNew || this.#hadUnready;
    const isLate = this.#now - firstSeen > this.drain.doubtMs || (!isNew && isFailing(pod));
    return isInDoubt && isLate ? `${name} is not ready (${troubleOf(pod).phrase})` : undefined;
  }

  /** What is worth waiting for, or else what is not. */
  #outlook(others: Pod[], needs: Needs): { awaited?: string; obstacle?: string } {
    const absent = others.filter((pod) => !this.#isAvailable(pod));
    // One that is not ready on a drained node is about to be evicted itself.
    const coming = absent.filter((pod) => !this.drain.isLeaving(pod) || isHealthy(pod));
    const hopeful = coming.find((pod) => !this.#whyHopeless(pod, needs));
    if (hopeful) {
      const trouble = isHealthy(hopeful)
        ? "ready, but not yet for minReadySeconds"
        : troubleOf(hopeful).phrase;
      return { awaited: `${pathOf(hopeful.metadata)} (${trouble})` };
    }
    const obstacle = coming[0] && this.#whyHopeless(coming[0], needs);
    const doomed = absent.find((pod) => !coming.includes(pod) && !this.#of(pod).isNew);
    if (doomed && this.#now - this.#firstLook! < LANDING_MS)
      return { awaited: `a pod in the place of ${pathOf(doomed.metadata)}` };
    if (this.#surgedAt !== undefined && this.#now - this.#surgedAt < LANDING_MS)
      return { awaited: "a new pod" };
    if (!this.#isShort) return { obstacle };
    const { failure, pods } = this.#sight;
    // A webhook may be down only because its own pod is moving.
    if (failure?.includes("failed calling webhook")) return { awaited: `a new pod (${failure})` };
    const waited = this.#now - Math.max(this.#lastWhole, this.#lastEnding);
    if (waited <= ((failure ?? obstacle) ? LANDING_MS : this.drain.doubtMs)) {
      const ending = pods.find(isTerminating);
      return { awaited: ending ? `a pod in the place of ${pathOf(ending.metadata)}` : "a new pod" };
    }
    return { obstacle: obstacle ?? `a new pod cannot be created${failure ? ` (${failure})` : ""}` };
  }

  #othersThan({ metadata }: Pod): Pod[] {
    return this.#staying.filter((other) => other.metadata.uid !== metadata.uid);
  }

  /** Whether a pod on a node that is not drained is available. */
  get isUpElsewhere(): boolean {
    return this.#staying.some((pod) => this.#isAvailable(pod) && !this.drain.isLeaving(pod));
  }

  /** Whether it has more pods than it asks for, so that its controller is about to delete one. */
  get hasSurplus(): boolean {
    return this.#staying.length > this.#sight.desired;
  }

  /** For a pod that is ready. */
  turnOf(pod: Pod, needs: Needs): Turn {
    const others = this.#othersThan(pod);
    const available = others.filter((other) => this.#isAvailable(other));
    const isLast = available.length === 0;
    const isCovered = !needs.unwritten || (needs.otherNode ? this.isUpElsewhere : !isLast);
    const surged = isSurged(pod);
    if (isCovered && !needs.extraPod && needs.unwritten !== "oneAtATime") return { next: "go", isLast };

    if (surged && this.#hasReturned)
      return { next: "undoSurge", obstacle: "it tolerates the cordon, and landed on the same node" };
    if (surged && isCovered && available.length >= this.#sight.desired) return { next: "go", isLast };
    const { awaited, obstacle } = this.#outlook(others, needs);
    if (awaited) return { next: "wait", reason: `it stays until another pod is available: ${awaited}` };
    if (surged) return obstacle ? { next: "undoSurge", obstacle } : { next: "go", isLast };
    const first = others.find(isSurged);
    if (first && this.drain.isLeaving(first))
      return { next: "queue", reason: `it goes after ${pathOf(first.metadata)}` };
    // A pod that was broken before says nothing about a new one, but one that has just failed to land does.
    const hasFailed = this.#isShort || others.some((other) => this.#of(other).isNew && !isHealthy(other));
    return needs.maySurge && !hasFailed ? { next: "surge" } : { next: "go", isLast, obstacle };
  }
}
