import { titleOf, type Job, type Pod } from "../kube/objects.ts";
import { controllerOf, isActive, isJobPod, ownerOf } from "../kube/pods.ts";
import { isOperated } from "../operators/operators.ts";

/** What a remedy suggests for wait_for_jobs. */
export const SOME_TIME = "30m";
/** Seconds that a pod gets to finish, unless wait_for_jobs says otherwise. */
export const USUAL_JOB_WAIT = 300;
const DEFAULT_BACKOFF_LIMIT = 6;
const INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count";
/** Of a container that SIGTERM ends, and of one that is killed after its grace period. */
const EXIT_CODES = [143, 137];

/** Whether a pod is at work that ends by itself, whatever owns it. An operator moves or replaces its own pods. */
export function runsToCompletion(pod: Pod): boolean {
  if (!isActive(pod)) return false;
  return isJobPod(pod) || ((pod.spec?.restartPolicy ?? "Always") !== "Always" && !isOperated(pod));
}

/** "Job shop/import", or "its work" where the pod has no owner. */
export function jobTitle(pod: Pod): string {
  const owner = ownerOf(pod);
  return owner ? titleOf(owner) : "its work";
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

/**
 * Why the work would not run again after an eviction, which a Job counts as a failure unless its podFailurePolicy
 * says otherwise. `evicted` is how many of the Job's pods go; all that it runs at once, where that is not known.
 */
export function whyNotRetried(pod: Pod, job: Job | undefined, evicted?: number): string | undefined {
  if (!controllerOf(pod)) return "nothing would run it again";
  if (!isJobPod(pod)) return "its owner is not known to run it again";
  if (!job) return "its Job could not be read, and may fail for good";
  const { backoffLimitPerIndex: perIndex, parallelism = 1 } = job.spec ?? {};
  const actions = EXIT_CODES.map((code) => actionFor(job, code));
  if (actions.every((action) => action === "Ignore")) return undefined;
  if (actions.includes("FailJob")) {
    const when = actions[0] === actions[1] ? "" : ` of exit code ${EXIT_CODES[actions.indexOf("FailJob")]}`;
    return `the Job fails for good, as its podFailurePolicy says${when}`;
  }
  const failuresOfIndex = Number(pod.metadata.annotations?.[INDEX_FAILURES] ?? 0);
  if (actions.includes("FailIndex") || failuresOfIndex >= (perIndex ?? Infinity))
    return "its index of the Job fails for good";
  const limit = job.spec?.backoffLimit ?? (perIndex === undefined ? DEFAULT_BACKOFF_LIMIT : Infinity);
  const spare = limit - (job.status?.failed ?? 0);
  if (spare <= 0) return `the Job fails for good, as its backoffLimit of ${limit} allows no more tries`;
  return spare < (evicted ?? parallelism)
    ? `the Job fails for good once ${spare + 1} of its pods are evicted, as its backoffLimit is ${limit}`
    : undefined;
}
