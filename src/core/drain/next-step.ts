import { covers, needsBudget } from "./budgets.ts";
import type { Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import { isReady, type Budget, type Pod } from "../kube/objects.ts";
import { operatorOf } from "../operators/operators.ts";
import type { Verdict } from "./judge.ts";
import { filterPod } from "./pod-rules.ts";
import { isTerminating } from "../kube/pods.ts";
import { groupBy } from "../text.ts";
import { mayReturn, type Entry, type Ledger } from "./ledger.ts";
import { rankOf, type DrainPolicy } from "./policy.ts";
import type { Refusal } from "./refusal.ts";

/** Why a pod that should go is still there. */
export type Hold =
  | { why: "refused"; findings: Finding[] }
  | { why: "waits"; reason: string; remedy?: Remedy }
  | { why: "order"; reason?: string }
  | { why: "turnedDown"; refusal: Refusal; budgets: Budget[] }
  | { why: "turn"; budgets: Budget[] }
  | { why: "returned"; findings?: Finding[] }
  | { why: "job" | "balancers"; until: number }
  | { why: "terminating" | "sending" | "unsent" };

export interface View {
  /** False while the watch on the pods is down: nothing is then sent, and nothing concluded. */
  current: boolean;
  /** Undefined where they may not be read. */
  budgets: Iterable<Budget> | undefined;
  isOrphan: (pod: Pod) => boolean;
  /** What a pod waits for beside its written budget: its work, a successor, or other pods. */
  gateOf: (pod: Pod) => Hold | undefined;
  /** Whether a pod that keeps returning may stay. Undefined until that is known. */
  judgeReturned?: (pod: Pod) => Verdict | undefined;
}

export interface Send {
  entry: Entry;
  budget: Budget | undefined;
  stamp: string;
}

export interface NextStep {
  /** "stuck": only pods remain that no waiting will move. */
  state: "empty" | "working" | "stuck";
  send: Send[];
  /** Every pod that should go and has not, those in `send` included. */
  holds: Map<Entry, Hold>;
  /** The pods that keep returning, and are left to go down with the node. */
  left: Map<Entry, Verdict>;
}

/** The slow timer behind a watch, and the quick one where there is nothing to watch. */
const RETRY_MS = { watched: 5000, unwatched: 1000 };
/** How long a controller gets to show that it puts a pod back on the cordoned node. */
const LINGER_MS = 1000;

function stampOf(pod: Pod, budgets: Budget[]): string {
  return [isReady(pod), ...budgets.map(({ metadata }) => metadata.resourceVersion)].join();
}

function couldPass(pod: Pod, [budget, second]: Budget[], ledger: Ledger): boolean {
  if (!budget) return true;
  const isUpToDate = budget.status?.observedGeneration === budget.metadata.generation;
  return !second && isUpToDate && (!isReady(pod) || ledger.roomIn(budget) > 0);
}

/** A pod that is already going is asked again only to cut its grace period short. */
function isGoing({ pod, request }: Entry, { gracePeriod = Infinity }: DrainPolicy): boolean {
  if (request?.state === "accepted") return true;
  return isTerminating(pod) && gracePeriod >= (pod.metadata.deletionGracePeriodSeconds ?? 0);
}

export function nextStep(view: View, ledger: Ledger, policy: DrainPolicy, now: number): NextStep {
  const holds = new Map<Entry, Hold>();
  const left = new Map<Entry, Verdict>();
  const leaving: Entry[] = [];
  let lingering = false;
  for (const entry of ledger.entries) {
    if (entry.goneAt !== undefined) {
      lingering ||= now - entry.goneAt < LINGER_MS && entry.request !== undefined && mayReturn(entry);
      continue;
    }
    const verdict = filterPod(entry.pod, policy, { now, isOrphan: view.isOrphan });
    if (verdict.action === "refuse") holds.set(entry, { why: "refused", findings: verdict.findings });
    else if (verdict.action === "skip") continue;
    else if (entry.keepsReturning && !isTerminating(entry.pod)) {
      const returned = view.judgeReturned?.(entry.pod);
      if (returned?.when === "stays") left.set(entry, returned);
      else if (returned?.when === "never") holds.set(entry, { why: "refused", findings: returned.findings });
      else holds.set(entry, { why: "returned", findings: returned?.findings });
    } else leaving.push(entry);
  }

  const budgetsIn = groupBy(view.budgets ?? [], ({ metadata }) => metadata.namespace);
  const budgetsOf = (pod: Pod): Budget[] =>
    policy.disableEviction || !needsBudget(pod)
      ? []
      : (budgetsIn.get(pod.metadata.namespace)?.filter((budget) => covers(budget, pod)) ?? []);
  const firstRank = Math.min(...leaving.map(({ pod }) => rankOf(pod, policy)));
  // Evictions that spend one budget at the same moment collide in the API server, and each loses 0.5 s.
  const busy = new Set(
    leaving.filter((e) => e.request?.state === "sending").flatMap((e) => budgetsOf(e.pod)),
  );

  function holdOf(entry: Entry, budgets: Budget[]): Hold | undefined {
    const { pod, request } = entry;
    if (request?.state === "sending") return { why: "sending" };
    if (isGoing(entry, policy)) return { why: "terminating" };
    if (rankOf(pod, policy) > firstRank) return { why: "order" };
    const gate = view.gateOf(pod);
    if (gate) return gate;
    const mustWait = !view.current || budgets.some((budget) => busy.has(budget));
    if (request?.state !== "refused") {
      if (!view.current) return { why: "unsent" };
      return mustWait ? { why: "turn", budgets } : undefined;
    }

    const { refusal, at, stamp } = request;
    const isWatched = budgets.length > 0 && (refusal.kind === "budget" || refusal.kind === "overlap");
    const timeIsUp = now - at >= (isWatched ? RETRY_MS.watched : RETRY_MS.unwatched);
    const hasChanged = stamp !== stampOf(pod, budgets) && couldPass(pod, budgets, ledger);
    const isDue = refusal.kind !== "forbidden" && (timeIsUp || hasChanged);
    return isDue && !mustWait ? undefined : { why: "turnedDown", refusal, budgets };
  }

  const send: Send[] = [];
  for (const entry of leaving) {
    const budgets = budgetsOf(entry.pod);
    const hold = holdOf(entry, budgets);
    holds.set(entry, hold ?? { why: "sending" });
    if (hold) continue;
    send.push({ entry, budget: budgets[0], stamp: stampOf(entry.pod, budgets) });
    for (const budget of budgets) busy.add(budget);
  }

  const all = [...holds];
  // Pods that wait for an earlier group are stuck when that group is.
  const settled =
    view.current && !lingering && all.every(([{ pod }, hold]) => isFinal(pod, hold) || hold.why === "order");
  return { state: !settled ? "working" : all.length === 0 ? "empty" : "stuck", send, holds, left };
}

function isFinal(pod: Pod, hold: Hold): boolean {
  if (hold.why !== "turnedDown") return hold.why === "refused";
  const { kind, message } = hold.refusal;
  return (
    kind === "forbidden" ||
    (kind === "denied" && Boolean(operatorOf(pod)?.denials?.never?.words.test(message)))
  );
}
