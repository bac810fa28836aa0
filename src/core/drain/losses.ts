import { podFinding, type Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import type { Pod } from "../kube/objects.ts";
import { controllerOf, isActive, isPerNode, patternFor, workloadOf } from "../kube/pods.ts";
import { isOperated } from "../operators/operators.ts";
import { listed } from "../text.ts";
import { hostDataOf } from "./host-data.ts";
import { jobTitle, runsToCompletion, SOME_TIME, USUAL_JOB_WAIT, whyNotRetried } from "./jobs.ts";
import { accepts, mayBeRemoved, mayFinishFirst, ownLosses, type Loss, type PodPolicy } from "./pod-rules.ts";
import type { ClusterFacts } from "./cluster-facts.ts";

export type LossFacts = Pick<
  ClusterFacts,
  "now" | "isOrphan" | "jobOf" | "podsOfJobLeaving" | "volumeOf" | "hasOtherNode" | "owner" | "custom"
>;

/** The volumes that hold a pod's data on this node, where a replacement would want them. */
export function dataOnHost(pod: Pod, facts: Pick<LossFacts, "volumeOf">): string[] {
  const isReplaced = controllerOf(pod) && !isPerNode(pod) && !isOperated(pod);
  return isReplaced ? hostDataOf(pod, (claim) => facts.volumeOf(pod, claim)) : [];
}

function dataLeftBehind(pod: Pod, policy: PodPolicy, facts: LossFacts): Loss | undefined {
  const names = dataOnHost(pod, facts);
  if (names.length === 0) return undefined;
  const workload = workloadOf(pod);
  const volumes = (pod.spec?.volumes ?? []).flatMap(
    ({ persistentVolumeClaim: claim }) => (claim && facts.volumeOf(pod, claim.claimName)) ?? [],
  );
  const namesItsNode = workload && facts.owner(workload)?.spec?.template?.spec?.nodeName;
  if (namesItsNode || !facts.hasOtherNode(pod, volumes)) return undefined;
  const code = "DataLeftBehind";
  const isAllowed = accepts(policy, code, pod);
  const volume = `${names.length > 1 ? "volumes" : "volume"} ${listed(names)}`;
  const message = `it writes to its node's own disk through the ${volume}, and its replacement would start elsewhere without that data`;
  const cure = "hold it to its node with a nodeSelector, or move the data to a volume that follows the pod";
  const remedy: Remedy = isAllowed
    ? cure
    : [`${cure}; to leave the data behind, `, { add: "accept", item: `${code}:${patternFor(pod)}` }];
  const finding = podFinding(isAllowed ? "warning" : "error", code, pod, message, remedy);
  return { code, what: `${volume} left on the node`, isAllowed, finding };
}

function lossesWith(pod: Pod, policy: PodPolicy, facts: LossFacts): Loss[] {
  if (!isActive(pod)) return [];
  const data = dataLeftBehind(pod, policy, facts);
  return [...ownLosses(pod, policy, facts), ...(data ? [data] : [])];
}

/** What the policy allows to be destroyed with a pod that is still running. */
export function lossesOf(pod: Pod, policy: PodPolicy, facts: LossFacts): Loss[] {
  return lossesWith(pod, policy, facts).filter(({ isAllowed }) => isAllowed);
}

export interface Cost {
  /** Seconds that the pod gets to finish by itself. */
  wait: number;
  /** What keeps it from being evicted if it still runs then: the losses that have no consent. */
  errors: Finding[];
  /** Of work that may be interrupted: what becomes of it. */
  fate?: string;
  /** It is accepted by name, so nothing waits for it. */
  isGivenUp?: boolean;
}

/** What an eviction would lose for good, and how long waiting may avoid that. */
export function costOf(pod: Pod, policy: PodPolicy, facts: LossFacts): Cost {
  const errors = lossesWith(pod, policy, facts).flatMap((loss) => (loss.isAllowed ? [] : loss.finding));
  if (!runsToCompletion(pod)) return { wait: 0, errors };
  const why = whyNotRetried(pod, facts.jobOf(pod), facts.podsOfJobLeaving?.(pod));
  const isGivenUp = accepts(policy, "JobInterrupted", pod);
  if (!why || isGivenUp || mayBeRemoved(pod, policy)) {
    const fate = why ?? "its work so far is lost, and the Job starts a new pod";
    return { wait: isGivenUp ? 0 : (policy.waitForJobs ?? 0), errors, fate, isGivenUp };
  }
  const lost = podFinding(
    "error",
    "JobInterrupted",
    pod,
    `${jobTitle(pod)} is not finished, and if this pod is evicted, ${why}`,
    [
      "let it finish, or raise ",
      { option: "wait_for_jobs" },
      "; to give it up, ",
      { add: "accept", item: `JobInterrupted:${patternFor(pod)}` },
      " (",
      { option: "force" },
      " does so for every pod)",
    ],
  );
  const isRefusedAnyway = errors.length > 0 && !mayFinishFirst(pod, policy);
  return { wait: isRefusedAnyway ? 0 : (policy.waitForJobs ?? USUAL_JOB_WAIT), errors: [lost, ...errors] };
}

function interrupted(pod: Pod, what: string, { wait, fate, isGivenUp }: Cost): Finding {
  let remedy: Remedy = [{ set: "wait_for_jobs", to: SOME_TIME }, " to let it finish first"];
  if (wait) remedy = ["raise ", { option: "wait_for_jobs" }, " if it needs longer"];
  else if (isGivenUp) remedy = ["to let it finish first, take JobInterrupted out of ", { option: "accept" }];
  return podFinding("warning", "JobInterrupted", pod, `${what}: ${fate}`, remedy);
}

/** A cost as it is told beforehand. What waiting may still avoid is a warning. */
export function foretell(pod: Pod, cost: Cost): Finding[] {
  const { wait, errors, fate } = cost;
  const waits = `the drain waits up to ${wait} s for ${jobTitle(pod)}`;
  if (errors.length > 0 && wait === 0) return errors;
  if (errors.length > 0)
    return errors.map((one) => ({
      ...one,
      severity: "warning",
      message: `${waits}, and stops if it still runs then, so as not to evict it: ${one.message}`,
    }));
  if (!fate) return [];
  const what = wait
    ? `${waits}; if it still runs then, its pod is evicted`
    : `${jobTitle(pod)} is running, and its pod will be evicted`;
  return [interrupted(pod, what, cost)];
}

/** `cost` is as it was before the eviction. */
export function jobWasInterrupted(pod: Pod, cost: Cost): Finding {
  return interrupted(pod, `${jobTitle(pod)} was running, and its pod was evicted`, cost);
}
