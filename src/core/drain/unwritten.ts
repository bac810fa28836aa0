import type { Pod } from "../kube/objects.ts";
import { isActive, isPerNode, workloadOf } from "../kube/pods.ts";
import { operatorOf } from "../operators/operators.ts";
import { accepts, type PodPolicy } from "./pod-rules.ts";

/**
 * A budget that nobody wrote. Each yields where waiting cannot help.
 *
 * - "lastAvailable": the workload's last available pod goes only when another one is available.
 * - "oneAtATime": a StatefulSet's member goes only when the other members are available.
 */
export type UnwrittenBudget = "lastAvailable" | "oneAtATime";

/** `isCovered` says that a written budget covers the pod. */
export function unwrittenBudgetOf(
  pod: Pod,
  policy: PodPolicy,
  isCovered: boolean,
): UnwrittenBudget | undefined {
  const workload = workloadOf(pod);
  if (!policy.avoidsDowntime || !workload || !isActive(pod) || isPerNode(pod)) return undefined;
  const endsByItself = (pod.spec?.restartPolicy ?? "Always") !== "Always";
  if (endsByItself || accepts(policy, "Downtime", pod)) return undefined;
  // An operator paces its own pods, by its budget.
  if (isCovered && operatorOf(pod)) return undefined;
  if (workload.kind !== "StatefulSet") return "lastAvailable";
  return isCovered ? undefined : "oneAtATime";
}
