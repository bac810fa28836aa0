import { podFinding, type Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import { isReady, pathOf, refTo, titleOf, type Budget, type Pod } from "../kube/objects.ts";
import { controllerOf, isActive, isHealthy, workloadOf, type WorkloadRef } from "../kube/pods.ts";
import { matches } from "../kube/selector.ts";
import { count, groupBy, listed } from "../text.ts";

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
}

function scaled(amount: number | string, total: number): number {
  return typeof amount === "number" ? amount : Math.ceil((parseInt(amount, 10) * total) / 100);
}

/** The healthy pods that a budget needs out of `expected`. */
export function neededOf({ spec }: Budget, expected: number): number {
  if (spec?.maxUnavailable != null) return Math.max(0, expected - scaled(spec.maxUnavailable, expected));
  return scaled(spec?.minAvailable ?? 0, expected);
}

/** `replicasOf` gives a workload's desired count, where it is known. */
export function tally(
  budget: Budget,
  covered: Pod[],
  replicasOf: (workload: WorkloadRef) => number | undefined,
): Tally {
  const countsPods = typeof budget.spec?.minAvailable === "number";
  const workloads: WorkloadRef[] = [];
  let expected = 0;
  let hasNoScale = false;
  const byWorkload = groupBy(covered, (pod) => {
    const workload = workloadOf(pod);
    return workload && titleOf(workload);
  });
  for (const pods of byWorkload.values()) {
    const workload = workloadOf(pods[0]);
    if (workload) workloads.push(workload);
    const active = pods.filter(isActive).length;
    const scalable = workload && workload.kind !== "DaemonSet";
    if (scalable) expected += replicasOf(workload) ?? active;
    else if (countsPods) expected += active;
    else hasNoScale ||= pods.some((pod) => controllerOf(pod));
  }
  // Any other form than a whole minAvailable is reckoned from the owners' scale subresource.
  const unworkable = !countsPods && (hasNoScale || expected === 0);
  const needed = unworkable ? Infinity : neededOf(budget, expected);
  return { budget, expected, needed, healthy: covered.filter(isHealthy).length, workloads };
}

/** Whether an unready pod may go without spending any of the budget. */
export function goesFreely(pod: Pod, { budget, healthy, needed }: Tally): boolean {
  if (isReady(pod)) return false;
  return budget.spec?.unhealthyPodEvictionPolicy === "AlwaysAllow" || (needed > 0 && healthy >= needed);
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

/** `offersSurge` is false where a surge was asked for already, or would be declined. */
export function neverAllowsFinding(pod: Pod, sums: Tally, offersSurge: boolean): Finding {
  const { budget, expected, needed, workloads } = sums;
  const name = budgetTitle(budget);
  const say = (message: string, remedy: Remedy): Finding =>
    podFinding("error", "BudgetNeverAllows", pod, message, remedy, [budget]);
  if (needed === Infinity)
    return say(
      `${name} cannot be worked out, because it covers pods whose owner has no replica count`,
      `give ${name} a whole number as minAvailable, or narrow its selector`,
    );
  const only = workloads.length === 1 ? workloads[0] : undefined;
  const has = only
    ? `${titleOf(only)} has ${count(expected, "replica")}`
    : `it covers ${count(expected, "pod")}`;
  const message = `${name} needs ${count(needed, "ready pod")}, and ${has}`;
  if (!only || typeof budget.spec?.minAvailable !== "number")
    return say(message, `let ${name} allow one pod to go`);
  const scale = `scale ${titleOf(only)} to ${needed + 1}`;
  const surges = offersSurge && only.kind === "Deployment" && oneMoreWouldDo(sums);
  return say(message, surges ? [{ set: "surge", to: true }, `, or ${scale}`] : scale);
}

export function overlapFinding(pod: Pod, budgets: Budget[]): Finding {
  const names = listed(budgets.map((budget) => pathOf(budget.metadata)));
  return podFinding(
    "error",
    "BudgetOverlap",
    pod,
    `Kubernetes evicts no pod that more than one PodDisruptionBudget covers: ${names}`,
    "delete all but one of these budgets, or narrow their selectors",
    budgets,
  );
}

/** The pods are there, but the budget's status, which is what the API server asks, does not say so. */
function laggingFinding(pod: Pod, { budget, healthy, needed }: Tally): Finding {
  const counted = Object.keys(budget.status?.disruptedPods ?? {});
  const [cause, remedy] =
    counted.length > 0
      ? [
          `it still counts ${listed(counted)} as being evicted`,
          "allow more time: Kubernetes forgets that after 2 minutes",
        ]
      : ["its status does not show that yet", "if this lasts, see that kube-controller-manager is running"];
  const message = `${budgetTitle(budget)} needs ${count(needed, "ready pod")} and has ${healthy}, but ${cause}`;
  return podFinding("error", "BudgetExhausted", pod, message, remedy, [budget]);
}

/** `awaited` says, for each covered pod that is not ready, its name and why. `lacksRoom` if one is unschedulable. */
export function exhaustedFinding(pod: Pod, sums: Tally, awaited: string[], lacksRoom = false): Finding {
  const { budget, healthy, needed, expected } = sums;
  if (healthy > needed) return laggingFinding(pod, sums);
  const missing = expected - healthy - awaited.length;
  const causes = missing > 0 ? [...awaited, `${count(missing, "pod")} not yet created`] : awaited;
  const waits = causes.length > 0 ? `; it waits for ${listed(causes, 3)}` : "";
  return podFinding(
    "error",
    "BudgetExhausted",
    pod,
    `${budgetTitle(budget)} needs ${count(needed, "ready pod")} and has ${healthy}${waits}`,
    lacksRoom
      ? `make room on another node, or relax ${budgetTitle(budget)}; slipway plan foresees this`
      : "fix the pods that are not ready, or allow more time",
    [budget],
  );
}
