import { podFinding, type Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import { pathOf, titleOf, type Budget, type Pod } from "../kube/objects.ts";
import {
  controllerOf,
  isActive,
  isFinished,
  isHealthy,
  isJobPod,
  isUnschedulable,
  keeperOf,
} from "../kube/pods.ts";
import { count, listed } from "../text.ts";
import { whyNotReady } from "../workloads/pod-trouble.ts";
import { budgetTitle, oneMoreWouldDo, type Tally } from "./budgets.ts";
import { SOME_TIME } from "./jobs.ts";
import { howToRaise } from "./scaling.ts";
import type { ClusterFacts } from "./cluster-facts.ts";

/** An operator would undo a change to a budget that it owns. */
export function relax(budget: Budget, how = "allow one pod to go"): string {
  const keeper = keeperOf(budget);
  return `let ${budgetTitle(budget)} ${how}${keeper ? `, through ${titleOf(keeper)}` : ""}`;
}

function unworkable({ budget, unscaled }: Tally): [message: string, remedy: string] {
  const name = budgetTitle(budget);
  const pods =
    unscaled.length > 0
      ? ` (${listed(
          unscaled.map(({ metadata }) => metadata.name),
          3,
        )})`
      : "";
  const remove = unscaled.length > 0 && unscaled.every(isFinished) ? "delete those finished pods, or " : "";
  return [
    `${name} cannot be worked out, because it covers pods whose owner has no replica count${pods}`,
    `${remove}give ${name} a whole number as minAvailable, or narrow its selector`,
  ];
}

function tooFew(pod: Pod, sums: Tally, around: ClusterFacts): [message: string, remedy: string] {
  const { budget, expected, needed, workloads } = sums;
  const only = workloads.length === 1 ? workloads[0] : undefined;
  const has = only
    ? `${titleOf(only)} has ${count(expected, "replica")}`
    : `it covers ${count(expected, "pod")}`;
  const message = `${budgetTitle(budget)} needs ${count(needed, "ready pod")}, and ${has}`;
  if (!only || only.kind === "DaemonSet" || typeof budget.spec?.minAvailable !== "number")
    return [message, relax(budget)];
  const scale = howToRaise(only, needed + 1, around) ?? `scale ${titleOf(only)} to ${needed + 1}`;
  const raise = around.whyNoExtraPod?.(pod) ? `make room in the namespace's quota and ${scale}` : scale;
  if (around.hasOtherNode(pod)) return [message, raise];
  return [`${message}; there is no other node for its pods`, `${relax(budget)}, or add a node and ${raise}`];
}

/** `objection` is why a surge would not be made. Without one, the remedy offers a surge. */
export function neverAllowsFinding(
  pod: Pod,
  sums: Tally,
  around: ClusterFacts,
  surge: { isOn: boolean; objection?: string },
): Finding {
  const [cause, cure] = sums.needed === Infinity ? unworkable(sums) : tooFew(pod, sums, around);
  const couldHelp =
    sums.workloads.length === 1 && sums.workloads[0]?.kind === "Deployment" && oneMoreWouldDo(sums);
  const { isOn, objection } = surge;
  const message = objection && (isOn || couldHelp) ? `${cause}; surge does not help, as ${objection}` : cause;
  let remedy: Remedy = cure;
  if (isJobPod(pod)) remedy = [{ set: "wait_for_jobs", to: SOME_TIME }, " to let the Job finish"];
  else if (couldHelp && !objection) remedy = [{ set: "surge", to: true }, `, or ${cure}`];
  return podFinding("error", "BudgetNeverAllows", pod, message, remedy, [sums.budget]);
}

export function overlapFinding(pod: Pod, budgets: Budget[]): Finding {
  const names = listed(budgets.map((budget) => pathOf(budget.metadata)));
  const message = `Kubernetes evicts no pod that more than one PodDisruptionBudget covers: ${names}`;
  const remedy = "delete all but one of these budgets, or narrow their selectors";
  return podFinding("error", "BudgetOverlap", pod, message, remedy, budgets);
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
      : ["its status does not show that yet", "if this lasts, check that kube-controller-manager is running"];
  const message = `${budgetTitle(budget)} needs ${count(needed, "ready pod")} and has ${healthy}, but ${cause}`;
  return podFinding("error", "BudgetExhausted", pod, message, remedy, [budget]);
}

/** `removed` are the covered pods that the drain has removed by then, and that nothing recreates. */
export function exhaustedFinding(pod: Pod, sums: Tally, removed: Pod[] = []): Finding {
  const { budget, healthy, needed, expected, covered } = sums;
  if (healthy > needed) return laggingFinding(pod, sums);
  const say = (message: string, remedy: string): Finding =>
    podFinding("error", "BudgetExhausted", pod, message, remedy, [budget]);
  if (needed === Infinity) return say(...unworkable(sums));
  const has = `${budgetTitle(budget)} needs ${count(needed, "ready pod")} and has ${healthy}`;
  if (removed.length > 0) {
    const names = listed(
      removed.map(({ metadata }) => pathOf(metadata)),
      3,
    );
    const cure = removed.some(controllerOf) ? "" : "put these pods under a controller, or ";
    return say(
      `${has} once the drain has removed ${names}, which nothing recreates`,
      `${cure}${relax(budget, "allow more pods to be down")}`,
    );
  }
  const unready = covered.filter((one) => isActive(one) && !isHealthy(one));
  const awaited = unready.map((one) => `${pathOf(one.metadata)} (${whyNotReady(one)})`);
  const missing = expected - healthy - awaited.length;
  const causes = missing > 0 ? [...awaited, `${count(missing, "pod")} not yet created`] : awaited;
  return say(
    causes.length > 0 ? `${has}; it waits for ${listed(causes, 3)}` : has,
    unready.some(isUnschedulable)
      ? `make room on another node, or ${relax(budget, "allow more pods to be down")}`
      : `fix the pods that are not ready, or ${relax(budget, "allow more pods to be down")}`,
  );
}
