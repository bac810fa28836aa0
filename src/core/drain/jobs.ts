import { podFinding, type Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import { titleOf, type Job, type Pod } from "../kube/objects.ts";
import { isActive, isJobPod, ownerOf } from "../kube/pods.ts";

/** What a remedy suggests for wait_for_jobs. */
export const SOME_TIME = "30m";
const DEFAULT_BACKOFF_LIMIT = 6;
/** Of a container that SIGTERM ends, and of one that is killed after its grace period. */
const EXIT_CODES = [143, 137];

export function isRunningJob(pod: Pod): boolean {
  return isJobPod(pod) && isActive(pod);
}

export function jobTitle(pod: Pod): string {
  return titleOf(ownerOf(pod)!);
}

/** The action of the first rule that an evicted pod meets. */
function actionFor({ spec }: Job, exitCode: number): string | undefined {
  return spec?.podFailurePolicy?.rules?.find(({ onExitCodes, onPodConditions }) =>
    onExitCodes
      ? (onExitCodes.values ?? []).includes(exitCode) === (onExitCodes.operator === "In")
      : onPodConditions?.some(
          ({ type, status = "True" }) => type === "DisruptionTarget" && status === "True",
        ),
  )?.action;
}

/** What an eviction does to the Job, which counts it as a failure unless its podFailurePolicy says otherwise. */
function fateOf(job: Job | undefined): string {
  if (!job) return "its work so far is lost, and the Job fails for good if its backoffLimit is used up";
  const { backoffLimitPerIndex, backoffLimit = DEFAULT_BACKOFF_LIMIT, parallelism = 1 } = job.spec ?? {};
  const actions = EXIT_CODES.map((code) => actionFor(job, code));
  const again = "its work so far is lost, and the Job starts a new pod";
  if (actions.every((action) => action === "Ignore")) return again;
  if (actions.includes("FailJob")) {
    const when = actions[0] === actions[1] ? "" : ` of exit code ${EXIT_CODES[actions.indexOf("FailJob")]}`;
    return `the Job fails for good, as its podFailurePolicy says${when}`;
  }
  if (actions.includes("FailIndex") || backoffLimitPerIndex === 0)
    return "its index of the Job fails for good";
  const spare = backoffLimitPerIndex === undefined ? backoffLimit - (job.status?.failed ?? 0) : Infinity;
  if (spare <= 0)
    return `the Job fails for good, as its backoffLimit of ${backoffLimit} allows no more tries`;
  return spare < parallelism
    ? `${again}, but fails for good once ${spare + 1} of its pods are evicted, as its backoffLimit is ${backoffLimit}`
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
