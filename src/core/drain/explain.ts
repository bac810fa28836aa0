import { GRANT_IT, isError, podFinding, type Code, type Finding } from "../findings/finding.ts";
import { isReady, type Budget, type Node, type Pod } from "../kube/objects.ts";
import { operatorOf } from "../operators/operators.ts";
import { exhaustedFinding, overlapFinding } from "./budget-findings.ts";
import { budgetTitle, covers } from "./budgets.ts";
import { judgePod } from "./judge.ts";
import type { Hold } from "./next-step.ts";
import type { PodPolicy } from "./pod-rules.ts";
import type { Refusal } from "./refusal.ts";
import type { ClusterFacts } from "./cluster-facts.ts";
import { deadNodeFinding, finalizerFinding, holdersOf } from "./termination.ts";

export interface Knowledge {
  node: Node;
  now: number;
  policy: PodPolicy;
  /** Undefined until they have been read. */
  around: ClusterFacts | undefined;
  /** The pods that this drain has removed, and that nothing recreates. */
  removed: Pod[];
}

/** A kubelet's last delete moves the deletion time to the present, a moment before the pod goes. */
const OVERDUE_MS = 2000;
const MORE_TIME = "allow more time, and run again";
const budgetCodes: Code[] = ["BudgetNeverAllows", "BudgetOverlap", "BudgetExhausted", "BudgetManaged"];

function about(pod: Pod, code: Code, message: string, remedy: string, budgets?: Budget[]): Finding {
  return podFinding("error", code, pod, message, remedy, budgets);
}

function terminating(pod: Pod, { node, now }: Knowledge): Finding {
  const { finalizers = [], deletionTimestamp = "" } = pod.metadata;
  const isOverdue = Date.parse(deletionTimestamp) + OVERDUE_MS < now;
  const holders = isOverdue ? finalizers : holdersOf(pod);
  if (holders.length > 0) return finalizerFinding(pod, holders);
  if (!isReady(node)) return deadNodeFinding(pod, node);
  if (!isOverdue) return about(pod, "PodRemains", "it is terminating, within its grace period", MORE_TIME);
  const remedy = `read the kubelet's log on ${node.metadata.name}: a container does not stop, or a volume does not unmount`;
  return about(pod, "StuckTerminating", "it is still terminating after its grace period", remedy);
}

/** The judgement says why a budget refused. Until it can, the server's own words stand. */
function heldByBudget(
  pod: Pod,
  { kind, message }: Refusal,
  budgets: Budget[],
  { policy, around, removed }: Knowledge,
): Finding {
  const sums = around?.budgetsOf(pod)?.[0];
  const lost = removed.filter((other) => sums && covers(sums.budget, other));
  // The budget allowed something until this drain used it up, which is also what the plan says.
  if (kind === "budget" && sums && lost.length > 0) return exhaustedFinding(pod, sums, lost);
  const findings = around
    ? judgePod(pod, policy, around).findings.filter(({ code }) => budgetCodes.includes(code))
    : [];
  const [found] = [...findings.filter(isError), ...findings];
  if (found && isError(found)) return found;
  if (found) {
    const operator = operatorOf(pod);
    const remedy =
      operator &&
      (operator.cureForDelay ?? `allow more time, or read in the log of ${operator.name} what it waits for`);
    return remedy ? about(pod, found.code, found.message, remedy, budgets) : { ...found, severity: "error" };
  }
  if (kind === "overlap" && budgets.length < 2)
    return about(pod, "BudgetOverlap", message, "delete all but one of the budgets that cover it");
  if (kind === "overlap" && !operatorOf(pod)) return overlapFinding(pod, budgets);
  return sums ? exhaustedFinding(pod, sums) : about(pod, "BudgetExhausted", message, MORE_TIME, budgets);
}

function denied(pod: Pod, { message }: Refusal): Finding {
  const { name, denials } = operatorOf(pod) ?? {};
  if (denials?.never?.words.test(message)) return about(pod, "EvictionDenied", message, denials.never.remedy);
  if (denials?.later.test(message))
    return about(pod, "BudgetManaged", `${name} is moving it: ${message}`, MORE_TIME);
  return about(pod, "EvictionDenied", message, "do what the denial asks, or fix whatever sent it");
}

function turnedDown(pod: Pod, refusal: Refusal, budgets: Budget[], knowledge: Knowledge): Finding {
  switch (refusal.kind) {
    case "overlap":
    case "budget":
      return heldByBudget(pod, refusal, budgets, knowledge);
    case "denied":
      return denied(pod, refusal);
    case "forbidden":
      return about(pod, "Forbidden", refusal.message, GRANT_IT);
    case "namespaceEnding":
      return about(pod, "PodRemains", "its namespace is being deleted, which will remove it", MORE_TIME);
    case "replaced":
      return about(pod, "PodRemains", `its eviction will be tried again (${refusal.message})`, MORE_TIME);
  }
}

const waits = {
  sending: "its eviction has been sent, with no answer yet",
  order: "it waits for the pods before it in evict_order",
  job: "its Job is being allowed to finish",
  balancers: "the load balancers are given time to let go of its node",
  unsent: "its eviction has not been sent yet",
};

/** What a pod waits for: shown while the drain runs, and reported if it ends that way. */
export function explain(pod: Pod, hold: Hold, knowledge: Knowledge): Finding[] {
  switch (hold.why) {
    case "refused":
      return hold.findings;
    case "waits":
      return [podFinding("error", "PodRemains", pod, hold.reason, hold.remedy ?? MORE_TIME)];
    case "order":
      return [about(pod, "PodRemains", hold.reason ?? waits.order, MORE_TIME)];
    case "turnedDown":
      return [turnedDown(pod, hold.refusal, hold.budgets, knowledge)];
    case "terminating":
      return [terminating(pod, knowledge)];
    case "turn":
      return [
        about(
          pod,
          "PodRemains",
          `it waits its turn under ${hold.budgets.map(budgetTitle).join(" and ")}`,
          MORE_TIME,
        ),
      ];
    case "returned":
      return (
        hold.findings ?? [
          about(pod, "PodReturns", "its controller has put it back on the cordoned node", MORE_TIME),
        ]
      );
    default:
      return [about(pod, "PodRemains", waits[hold.why], MORE_TIME)];
  }
}
