import { conditionOf, isReady, refTo, titleOf, type Budget, type Pod } from "../kube/objects.ts";
import {
  isActive,
  isFinished,
  isHealthy,
  isJobPod,
  isPerNode,
  workloadOf,
  type WorkloadRef,
} from "../kube/pods.ts";
import { matches } from "../kube/selector.ts";
import { groupBy } from "../text.ts";

export function covers(budget: Budget, pod: Pod): boolean {
  return (
    budget.metadata.namespace === pod.metadata.namespace &&
    matches(budget.spec?.selector, pod.metadata.labels)
  );
}

/** The API server asks no budget about a pod that is pending, finished or already going. */
export function needsBudget(pod: Pod): boolean {
  return isActive(pod) && pod.status?.phase !== "Pending";
}

/** A budget's sums, worked out from its spec so that they also hold for counts that are yet to come. */
export interface Tally {
  budget: Budget;
  /** Pods that there are when every workload is whole. */
  expected: number;
  /** Healthy pods that must remain. Infinity where Kubernetes cannot work the budget out. */
  needed: number;
  healthy: number;
  workloads: WorkloadRef[];
  covered: Pod[];
  /** The pods, finished ones too, whose owners keep Kubernetes from working the budget out. */
  unscaled: Pod[];
  /** The sums once those are gone, where all of them have finished. */
  withoutFinished?: Tally;
}

function scaled(amount: number | string, total: number): number {
  return typeof amount === "number" ? amount : Math.ceil((parseInt(amount, 10) * total) / 100);
}

/** The healthy pods that a budget needs out of `expected`. */
function neededOf({ spec }: Budget, expected: number): number {
  if (spec?.maxUnavailable != null) return Math.max(0, expected - scaled(spec.maxUnavailable, expected));
  return scaled(spec?.minAvailable ?? 0, expected);
}

/** `replicasOf` gives a workload's desired count, where it is known. `covered` includes finished pods. */
export function tally(
  budget: Budget,
  covered: Pod[],
  replicasOf: (workload: WorkloadRef) => number | undefined,
): Tally {
  // Any other form than a whole minAvailable is worked out from the owners' scale subresource.
  const countsPods = typeof budget.spec?.minAvailable === "number";
  // Only Kubernetes has asked a custom kind for its scale.
  const hasFailed = conditionOf(budget, "DisruptionAllowed")?.reason === "SyncFailed";
  const workloads: WorkloadRef[] = [];
  const unscaled: Pod[] = [];
  let expected = 0;
  let hasUnknownScale = false;
  const byWorkload = groupBy(covered, (pod) => {
    const workload = workloadOf(pod);
    return workload && titleOf(workload);
  });
  for (const pods of byWorkload.values()) {
    const workload = workloadOf(pods[0]);
    const active = pods.filter(isActive).length;
    if (workload && !pods.every(isFinished)) workloads.push(workload);
    if (workload && !isPerNode(pods[0])) {
      const replicas = replicasOf(workload);
      const isCustom = workload.apiVersion?.includes(".");
      hasUnknownScale ||= replicas === undefined && isCustom;
      expected += countsPods && pods.every(isFinished) ? 0 : (replicas ?? active);
      if (!countsPods && hasFailed && isCustom) unscaled.push(...pods);
    } else if (countsPods) expected += active;
    else unscaled.push(...pods.filter((pod) => isJobPod(pod) || isPerNode(pod)));
  }
  if (!countsPods && hasUnknownScale) expected = Math.max(expected, budget.status?.expectedPods ?? 0);
  const needed =
    !countsPods && (unscaled.length > 0 || expected === 0) ? Infinity : neededOf(budget, expected);
  const sums = {
    budget,
    expected,
    needed,
    healthy: covered.filter(isHealthy).length,
    workloads,
    covered,
    unscaled,
  };
  if (unscaled.length === 0 || !unscaled.every(isFinished)) return sums;
  const rest = covered.filter((pod) => !isFinished(pod));
  return { ...sums, withoutFinished: tally(budget, rest, replicasOf) };
}

/** Whether an unready pod may go without spending any of the budget. */
export function goesFreely(pod: Pod, { budget, healthy, needed }: Tally): boolean {
  if (isReady(pod)) return false;
  return budget.spec?.unhealthyPodEvictionPolicy === "AlwaysAllow" || (needed > 0 && healthy >= needed);
}

/** Whether the API server would let the pod go, when the budget has this many healthy pods. */
export function allows(pod: Pod, sums: Tally, healthy = sums.healthy): boolean {
  return healthy > sums.needed || (!isReady(pod) && goesFreely(pod, { ...sums, healthy }));
}

/** No eviction of a ready pod would pass even with every replica ready. */
export function neverAllows({ expected, healthy, needed }: Tally): boolean {
  return Math.max(expected, healthy) <= needed;
}

/** Whether one more ready replica would let a pod go. */
export function oneMoreWouldDo({ budget, expected, needed }: Tally): boolean {
  return needed !== Infinity && expected + 1 > neededOf(budget, expected + 1);
}

export function budgetTitle(budget: Budget): string {
  return titleOf(refTo("PodDisruptionBudget", budget));
}
