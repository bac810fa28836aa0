import { podFinding, type Finding } from "../findings/finding.ts";
import { titleOf, type Pod } from "../kube/objects.ts";
import {
  claimNamesOf,
  controllerOf,
  CORDON_TAINT,
  isActive,
  isHealthy,
  tolerates,
  workloadOf,
} from "../kube/pods.ts";
import { selectsNode, untoleratedTaint } from "../plan/scheduler/could-host.ts";
import { exclusiveDisks } from "../plan/scheduler/unknowns.ts";
import { count } from "../text.ts";
import { budgetTitle, type Tally } from "./budgets.ts";
import type { ClusterFacts } from "./cluster-facts.ts";

interface Return {
  why: string;
  cure: string;
}

/** Why a pod's replacement may land on the cordoned node. */
export function whyItReturns(pod: Pod, around: ClusterFacts): Return | undefined {
  if (!controllerOf(pod) || !isActive(pod)) return undefined;
  const workload = workloadOf(pod);
  if (workload && around.owner(workload)?.spec?.template?.spec?.nodeName)
    return {
      why: `${titleOf(workload)} names its node, so its replacement goes straight back there`,
      cure: "replace nodeName with a nodeSelector",
    };
  const isTolerant = tolerates(pod.spec, CORDON_TAINT);
  const cure = isTolerant ? `remove its toleration of ${CORDON_TAINT.key}` : "let it run on other nodes";
  if (around.hasReturned) return { why: "its controller has put it back on the cordoned node", cure };
  const node = isTolerant ? around.nodeOf(pod) : undefined;
  if (!node || !selectsNode(pod.spec, node) || untoleratedTaint(pod.spec, node)) return undefined;
  return { why: "it tolerates the cordon, so its replacement may land on the same node", cure };
}

function volumeOf(pod: Pod): string | undefined {
  const disk = pod.spec?.volumes?.find((volume) => exclusiveDisks.some((kind) => kind in volume));
  return claimNamesOf(pod)[0] ?? disk?.name;
}

/**
 * A pod that returns is left to go down with its node, unless it holds a volume or its budget would break.
 * `waits` says that the budget will hold once its other pods are ready.
 */
export function judgeReturn(
  pod: Pod,
  { why, cure }: Return,
  tallies: Tally[] | undefined,
  around: ClusterFacts,
): { finding: Finding; waits?: boolean } {
  const budgets = tallies?.map(({ budget }) => budget);
  const refuse = (reason: string, remedy = cure): Finding =>
    podFinding("error", "PodReturns", pod, `${why}, and it cannot be left there: ${reason}`, remedy, budgets);
  const volume = volumeOf(pod);
  if (volume) return { finding: refuse(`it holds the volume ${volume}`) };
  if (!tallies && around.hasReturned) return { finding: refuse("its budget could not be read") };

  for (const { budget, covered, expected, healthy, needed } of tallies ?? []) {
    const isAlike = (other: Pod): boolean =>
      tolerates(other.spec, CORDON_TAINT) || controllerOf(other)?.name === controllerOf(pod)?.name;
    const left = covered.filter(
      (other) => around.goTogether(pod, other) && isActive(other) && isAlike(other),
    );
    const breaks = `${budgetTitle(budget)} would break`;
    if (Math.max(expected, healthy) - Math.max(1, left.length) < needed) return { finding: refuse(breaks) };
    const elsewhere = healthy - left.filter(isHealthy).length;
    if (around.hasReturned && elsewhere < needed) {
      const reason = `${breaks}, with ${count(elsewhere, "ready pod")} on other nodes`;
      return { finding: refuse(reason, "fix the pods that are not ready, or allow more time"), waits: true };
    }
  }
  const message = `${why}; it is ${around.hasReturned ? "" : "then "}left there, and is down while the node is`;
  return { finding: podFinding("warning", "PodReturns", pod, message, `plan for that, or ${cure}`, budgets) };
}
