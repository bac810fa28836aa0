import { exhaustedFinding, neverAllows, neverAllowsFinding, overlapFinding, type Tally } from "./budgets.ts";
import { podFinding, GRANT_IT, type Code, type Finding } from "../findings/finding.ts";
import { isReady, type Budget, type Node, type Pod } from "../kube/objects.ts";
import type { Remedy } from "../findings/remedy.ts";
import { listed } from "../text.ts";
import type { Hold } from "./next-step.ts";
import type { Refusal } from "./refusal.ts";

export interface Diagnosis {
  sums: Tally;
  /** Each covered pod that is not ready, and why. */
  awaited: string[];
  /** Whether the scheduler has found no node for one of them. */
  lacksRoom?: boolean;
  offersSurge?: boolean;
}

export interface Knowledge {
  node: Node;
  now: number;
  diagnosisOf: (budget: Budget) => Diagnosis | undefined;
}

/** A kubelet's last delete moves the deletion time to the present, a moment before the pod goes. */
const OVERDUE_MS = 2000;
const MORE_TIME = "allow more time, and run again";

function about(pod: Pod, code: Code, message: string, remedy: Remedy): Finding {
  return podFinding("error", code, pod, message, remedy);
}

export function budgetFinding(
  pod: Pod,
  { sums, awaited, lacksRoom, offersSurge = false }: Diagnosis,
): Finding {
  return neverAllows(sums)
    ? neverAllowsFinding(pod, sums, offersSurge)
    : exhaustedFinding(pod, sums, awaited, lacksRoom);
}

export function returnsFinding(pod: Pod, message: string): Finding {
  const remedy = [
    "remove its toleration of node.kubernetes.io/unschedulable or its nodeName, or leave it out with ",
    { option: "pod_selectors" },
  ];
  return about(pod, "PodReturns", message, remedy);
}

export function deadNodeFinding(pod: Pod, node: Node): Finding {
  return about(
    pod,
    "StuckTerminating",
    `${node.metadata.name} is not Ready, so no kubelet confirms that the pod has stopped`,
    "bring the node back; if it is off for good, taint it node.kubernetes.io/out-of-service:NoExecute",
  );
}

function terminating(pod: Pod, { node, now }: Knowledge): Finding {
  const { finalizers = [], deletionTimestamp = "" } = pod.metadata;
  const isOverdue = Date.parse(deletionTimestamp) + OVERDUE_MS < now;
  if (finalizers.length > 0) {
    const message = `it is terminating, and held by the finalizer ${listed(finalizers)}`;
    return about(pod, "StuckTerminating", message, "look at the controller that owns the finalizer");
  }
  if (!isReady(node)) return deadNodeFinding(pod, node);
  if (!isOverdue) return about(pod, "PodRemains", "it is terminating, within its grace period", MORE_TIME);
  const remedy = `read the kubelet's log on ${node.metadata.name}: a container or a volume will not let go`;
  return about(pod, "StuckTerminating", "it is still terminating after its grace period", remedy);
}

function turnedDown(pod: Pod, { kind, message }: Refusal, budgets: Budget[], knowledge: Knowledge): Finding {
  switch (kind) {
    case "overlap":
      return budgets.length > 1
        ? overlapFinding(pod, budgets)
        : about(pod, "BudgetOverlap", message, "delete all but one of the budgets that cover it");
    case "budget": {
      const diagnosis = budgets[0] && knowledge.diagnosisOf(budgets[0]);
      return diagnosis ? budgetFinding(pod, diagnosis) : about(pod, "BudgetExhausted", message, MORE_TIME);
    }
    case "denied":
      return about(pod, "EvictionDenied", message, "do what the denial asks, or see to whatever sent it");
    case "forbidden":
      return about(pod, "Forbidden", message, GRANT_IT);
    case "namespaceEnding":
      return about(pod, "PodRemains", "its namespace is being deleted, which will remove it", MORE_TIME);
    case "replaced":
      return about(pod, "PodRemains", `its eviction is to be tried again (${message})`, MORE_TIME);
  }
}

const waits = {
  sending: "its eviction has been sent, with no answer yet",
  order: "it waits for the pods before it in evict_order",
  job: "its Job is being allowed to finish",
  turn: "it waits its turn under its budget",
  unsent: "its eviction has not been sent yet",
};

/** What a pod waits for: shown while the drain runs, and reported if it ends that way. */
export function explain(pod: Pod, hold: Hold, knowledge: Knowledge): Finding[] {
  switch (hold.why) {
    case "refused":
      return hold.findings;
    case "surge":
      return [about(pod, "PodRemains", hold.reason, "mend the extra replica, or allow more time")];
    case "turnedDown":
      return [turnedDown(pod, hold.refusal, hold.budgets, knowledge)];
    case "terminating":
      return [terminating(pod, knowledge)];
    case "returns":
      return [returnsFinding(pod, "its controller has twice put it back on the cordoned node")];
    default:
      return [about(pod, "PodRemains", waits[hold.why], MORE_TIME)];
  }
}
