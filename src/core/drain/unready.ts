import { podFinding, type Finding } from "../findings/finding.ts";
import type { Budget, Pod } from "../kube/objects.ts";
import { controllerOf, isActive, isHealthy } from "../kube/pods.ts";
import { budgetTitle } from "./budgets.ts";

export function isFailing({ status }: Pod): boolean {
  return (status?.containerStatuses ?? []).some(
    ({ restartCount, state }) => restartCount > 0 || /Err|BackOff|Invalid/.test(state?.waiting?.reason ?? ""),
  );
}

/**
 * Of an unready pod: a ready one among `others` that its replacement will be like. A ReplicaSet replaces a pod that
 * only fails its probe just as it does a ready one. Where half of its pods or more are unready, that may be by
 * design, as with standbys.
 */
export function readySiblingOf(pod: Pod, others: Pod[]): Pod | undefined {
  const { kind, name } = controllerOf(pod) ?? {};
  const onlyFailsProbe =
    isActive(pod) && pod.status?.phase === "Running" && !isHealthy(pod) && !isFailing(pod);
  if (kind !== "ReplicaSet" || !onlyFailsProbe) return undefined;
  const alike = others.filter((one) => isActive(one) && controllerOf(one)?.name === name);
  const ready = alike.filter(isHealthy);
  return 2 * ready.length > alike.length ? ready[0] : undefined;
}

export function countedOnFinding(pod: Pod, budget: Budget): Finding {
  const message = `it is not ready, and uses up ${budgetTitle(budget)}; slipway counts on its replacement being ready, as most pods of its ReplicaSet are`;
  return podFinding("warning", "BudgetExhausted", pod, message, "fix it beforehand, to be sure", [budget]);
}
