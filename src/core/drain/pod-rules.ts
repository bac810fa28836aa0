import { isAccepted, podFinding, type Code, type Finding } from "../findings/finding.ts";
import { matchesPattern } from "../findings/pattern.ts";
import type { Remedy } from "../findings/remedy.ts";
import type { LabelSelector, Pod } from "../kube/objects.ts";
import {
  controllerOf,
  isJobPod,
  isDaemon,
  isFinished,
  isMirror,
  isPerNode,
  isSurged,
  ownerOf,
  patternFor,
} from "../kube/pods.ts";
import { matches } from "../kube/selector.ts";
import { isHotplugPod } from "../operators/kubevirt.ts";
import { operatorOf } from "../operators/operators.ts";
import type { CustomByKind } from "../snapshot/custom.ts";
import { runsToCompletion } from "./jobs.ts";

/** The options that decide whether a pod can go. */
export interface PodPolicy {
  force: boolean;
  ignoreDaemonSets: boolean;
  deleteEmptyDirData: boolean;
  /** Patterns: `force` and `deleteEmptyDirData` for these pods alone. */
  forcePods?: readonly string[];
  discardEmptyDir?: readonly string[];
  selector: LabelSelector;
  /** Seconds past its deletion time after which a pod is no longer waited for; 0 for never. */
  skipWaitForDelete: number;
  /** Delete, and so pass every budget by. */
  disableEviction: boolean;
  /** Seconds; each pod's own where absent. */
  gracePeriod?: number;
  surge: boolean;
  /** Whether budgets that nobody wrote are kept: in a roll, and with `surge`. */
  avoidsDowntime: boolean;
  /** Seconds. Where absent, only work that would not be retried is waited for. */
  waitForJobs?: number;
  /** CODE or CODE:PATTERN: the losses and the downtime to which the user consents. */
  accept?: readonly string[];
}

export interface Circumstances {
  now: number;
  /** Whether the DaemonSet that a pod names is known to be deleted. */
  isOrphan: (pod: Pod) => boolean;
  custom?: CustomByKind;
}

export type Filtered =
  { action: "remove" } | { action: "skip"; reason: string } | { action: "refuse"; findings: Finding[] };

export const NOT_SELECTED = "not selected";

function reasonToSkip(pod: Pod, policy: PodPolicy, { now, isOrphan }: Circumstances): string | undefined {
  const deleted = Date.parse(pod.metadata.deletionTimestamp ?? "");
  if (!matches(policy.selector, pod.metadata.labels)) return NOT_SELECTED;
  if (policy.skipWaitForDelete > 0 && now - deleted > policy.skipWaitForDelete * 1000)
    return "terminating for longer than skip_wait_for_delete_timeout";
  if (isMirror(pod)) return "static pod";
  if (isHotplugPod(pod)) return "goes with its VM's pod";
  const isLeft =
    isPerNode(pod) && !isFinished(pod) && (policy.ignoreDaemonSets || accepts(policy, "DaemonSetPod", pod));
  return isLeft && !(isDaemon(pod) && isOrphan(pod)) ? "DaemonSet pod" : undefined;
}

function isNamedIn(patterns: readonly string[] = [], pod: Pod): boolean {
  const owner = ownerOf(pod) ?? pod.metadata;
  return patterns.some((pattern) => matchesPattern(pattern, pod.metadata) || matchesPattern(pattern, owner));
}

export function accepts({ accept }: PodPolicy, code: Code, pod: Pod): boolean {
  return Boolean(accept?.length) && isAccepted(podFinding("error", code, pod, "", ""), accept);
}

/** Whether the user lets a pod go that nothing would bring back. */
export function mayBeRemoved(pod: Pod, policy: PodPolicy): boolean {
  return (
    policy.force ||
    isNamedIn(policy.forcePods, pod) ||
    (!isJobPod(pod) && accepts(policy, "UnmanagedPod", pod)) ||
    (runsToCompletion(pod) && accepts(policy, "JobInterrupted", pod))
  );
}

/** Whether the drain waits for a pod that it may not evict, as nothing is lost once that has finished. */
export function mayFinishFirst(pod: Pod, policy: PodPolicy): boolean {
  if (!runsToCompletion(pod) || accepts(policy, "JobInterrupted", pod)) return false;
  if (policy.waitForJobs !== undefined) return policy.waitForJobs > 0;
  return !isJobPod(pod) && !mayBeRemoved(pod, policy);
}

/** Something that is destroyed with a pod, and so needs the user's consent. */
export interface Loss {
  code: "LocalData" | "UnmanagedPod" | "DataLeftBehind";
  /** In a few words. */
  what: string;
  isAllowed: boolean;
  /** An error without consent, and a warning with it. */
  finding: Finding;
}

type Rule = (pod: Pod, policy: PodPolicy, circumstances: Circumstances) => Loss | undefined;

function localData(pod: Pod, kind: string, names: string[], isAllowed: boolean, consent: Remedy): Loss {
  const code = "LocalData";
  const what = `${kind} ${names.length > 1 ? "volumes" : "volume"} ${names.join(", ")}`;
  const finding = isAllowed
    ? podFinding(
        "warning",
        code,
        pod,
        `the data in its ${what} is discarded`,
        "save the data first, if it matters",
      )
    : podFinding("error", code, pod, `the data in its ${what} would be lost`, consent);
  return { code, what, isAllowed, finding };
}

const emptyDirs: Rule = (pod, policy, { custom = {} }) => {
  const names = pod.spec?.volumes?.filter((volume) => volume.emptyDir).map(({ name }) => name) ?? [];
  if (names.length === 0 || operatorOf(pod)?.emptyDirsAreScratch?.({ pod, custom })) return undefined;
  const isAllowed =
    policy.deleteEmptyDirData || isNamedIn(policy.discardEmptyDir, pod) || accepts(policy, "LocalData", pod);
  return localData(pod, "emptyDir", names, isAllowed, [
    { add: "discard_emptydir", item: patternFor(pod) },
    " to discard it (",
    { option: "delete_emptydir_data" },
    " does so for every pod)",
  ]);
};

const ephemeralVolumes: Rule = (pod, policy) => {
  const names = pod.spec?.volumes?.filter((volume) => volume.ephemeral).map(({ name }) => name) ?? [];
  if (names.length === 0) return undefined;
  return localData(pod, "ephemeral", names, accepts(policy, "LocalData", pod), [
    { add: "accept", item: `LocalData:${patternFor(pod)}` },
    " to discard it",
  ]);
};

const unmanaged: Rule = (pod, policy, { isOrphan }) => {
  if (isSurged(pod) || (controllerOf(pod) && !(isDaemon(pod) && isOrphan(pod)))) return undefined;
  const code = "UnmanagedPod";
  const isAllowed = mayBeRemoved(pod, policy);
  const operator = operatorOf(pod);
  const returns =
    operator?.perNode && `it has no controller, but ${operator.name} creates it again after the uncordon`;
  const finding = isAllowed
    ? podFinding(
        "warning",
        code,
        pod,
        returns ?? "it is removed for good, as no controller would recreate it",
        returns ? "none is needed" : "put it under a controller, if it is needed",
      )
    : podFinding("error", code, pod, returns ?? "no controller would recreate it", [
        { add: "force_pods", item: patternFor(pod) },
        ` to remove it${returns ? "" : " for good"} (`,
        { option: "force" },
        " does so for every pod)",
      ]);
  return {
    code,
    what: returns ? "removed until the uncordon" : "no controller: not recreated",
    isAllowed,
    finding,
  };
};

/** The losses that the pod alone shows. */
export function ownLosses(pod: Pod, policy: PodPolicy, circumstances: Circumstances): Loss[] {
  return [emptyDirs, ephemeralVolumes, unmanaged]
    .map((rule) => rule(pod, policy, circumstances))
    .filter((loss) => loss !== undefined);
}

/**
 * The first part of `judgePod`, which needs nothing but the pod: kubectl's filters, but with every
 * objection, so that one rerun is enough.
 */
export function filterPod(pod: Pod, policy: PodPolicy, circumstances: Circumstances): Filtered {
  const reason = reasonToSkip(pod, policy, circumstances);
  if (reason) return { action: "skip", reason };
  if (isFinished(pod)) return { action: "remove" };
  if (isDaemon(pod) && !circumstances.isOrphan(pod)) {
    const remedy = [{ set: "ignore_daemonsets", to: true }, " to leave it"];
    const message = "a DaemonSet would put it straight back";
    return { action: "refuse", findings: [podFinding("error", "DaemonSetPod", pod, message, remedy)] };
  }
  if (mayFinishFirst(pod, policy)) return { action: "remove" };
  const findings = ownLosses(pod, policy, circumstances).flatMap((loss) =>
    loss.isAllowed ? [] : loss.finding,
  );
  return findings.length > 0 ? { action: "refuse", findings } : { action: "remove" };
}
