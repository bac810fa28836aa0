import { podFinding, type Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import { titleOf, type Job, type Pod } from "../kube/objects.ts";
import { isActive, isJobPod, ownerOf } from "../kube/pods.ts";

/** What a remedy suggests for wait_for_jobs. */
export const SOME_TIME = "30m";
const DEFAULT_BACKOFF_LIMIT = 6;

export function isRunningJob(pod: Pod): boolean {
  return isJobPod(pod) && isActive(pod);
}

export function jobTitle(pod: Pod): string {
  return titleOf(ownerOf(pod)!);
}

/** What an eviction does to the Job, which counts it as a failure unless its podFailurePolicy says otherwise. */
function fateOf(job: Job | undefined): string {
  if (!job) return "its work so far is lost, and the Job fails for good if its backoffLimit is used up";
  const { podFailurePolicy, backoffLimitPerIndex, backoffLimit = DEFAULT_BACKOFF_LIMIT } = job.spec ?? {};
  const action = podFailurePolicy?.rules?.find(({ onPodConditions }) =>
    onPodConditions?.some(({ type }) => type === "DisruptionTarget"),
  )?.action;
  const again = "its work so far is lost, and the Job starts a new pod";
  if (action === "Ignore") return again;
  if (action === "FailJob") return "the Job fails for good, as its podFailurePolicy says";
  if (action === "FailIndex" || backoffLimitPerIndex === 0) return "its index of the Job fails for good";
  const isLast = backoffLimitPerIndex === undefined && (job.status?.failed ?? 0) >= backoffLimit;
  return isLast
    ? `the Job fails for good, as its backoffLimit of ${backoffLimit} allows no more tries`
    : again;
}

function interrupted(pod: Pod, job: Job | undefined, what: string, waited: number): Finding {
  const remedy: Remedy = waited
    ? ["raise ", { option: "wait_for_jobs" }, " if the Job needs longer"]
    : [{ set: "wait_for_jobs", to: SOME_TIME }, " to let Jobs finish first"];
  return podFinding("warning", "JobInterrupted", pod, `${what}: ${fateOf(job)}`, remedy);
}

export function jobWillBeInterrupted(pod: Pod, job: Job | undefined, waitForJobs: number): Finding {
  const what = waitForJobs
    ? `the drain waits up to ${waitForJobs} s for ${jobTitle(pod)}; if it still runs then, its pod is evicted`
    : `${jobTitle(pod)} is running, and its pod will be evicted`;
  return interrupted(pod, job, what, waitForJobs);
}

/** `job` is as it was before the eviction. */
export function jobWasInterrupted(pod: Pod, job: Job | undefined, waitForJobs: number): Finding {
  return interrupted(pod, job, `${jobTitle(pod)} was running, and its pod was evicted`, waitForJobs);
}
