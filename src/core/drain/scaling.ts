import { pathOf, refTo, titleOf, type Deployment, type Pod } from "../kube/objects.ts";
import { keeperOf, workloadOf, type WorkloadRef } from "../kube/pods.ts";
import type { Tally } from "./budgets.ts";
import { whyNotSurge } from "./surge.ts";
import type { ClusterFacts } from "./cluster-facts.ts";

/**
 * How to get more replicas of a workload whose count is not the user's to set. Undefined where a plain
 * `kubectl scale` would last.
 */
export function howToRaise(workload: WorkloadRef, to: number, around: ClusterFacts): string | undefined {
  const autoscaler = around.autoscalerOf(workload);
  if (autoscaler) {
    const keeper = keeperOf(autoscaler);
    const isCapped = (autoscaler.spec?.maxReplicas ?? to) < to;
    if (keeper)
      return `raise the least${isCapped ? " and the greatest" : ""} number of replicas in ${titleOf(keeper)} to ${to}`;
    const fields = isCapped ? "minReplicas and maxReplicas" : "minReplicas";
    return `raise ${fields} of ${titleOf(refTo("HorizontalPodAutoscaler", autoscaler))} to ${to}`;
  }
  const owner = around.owner(workload);
  const keeper = owner && keeperOf(owner);
  if (keeper) return `ask for ${to} replicas in ${titleOf(keeper)}, which owns ${pathOf(workload)}`;
  const isCustom = workload.apiVersion?.includes(".");
  return isCustom
    ? `ask the operator of ${titleOf(workload)} for ${to} replicas, if it allows that`
    : undefined;
}

/** Why a surge would be declined, short of there being no room. */
export function surgeObjection(pod: Pod, tallies: Tally[], around: ClusterFacts): string | undefined {
  const workload = workloadOf(pod);
  if (workload?.kind !== "Deployment") return "it is not a Deployment";
  if (around.surgeDeclined) return around.surgeDeclined;
  const deployment = around.owner(workload) as Deployment | undefined;
  if (!deployment) return "its Deployment could not be read";
  return (
    whyNotSurge({ pod, deployment, claims: around.claimsOf(pod), tallies }) ?? around.whyNoExtraPod?.(pod)
  );
}
