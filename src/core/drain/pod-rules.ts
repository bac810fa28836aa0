import { podFinding, withRemedy, type Code, type Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import type { LabelSelector, Pod } from "../kube/objects.ts";
import { controllerOf, isDaemon, isFinished, isMirror, isTerminating } from "../kube/pods.ts";
import { matches } from "../kube/selector.ts";

/** The options that decide which pods go. */
export interface PodPolicy {
  force: boolean;
  ignoreDaemonSets: boolean;
  deleteEmptyDirData: boolean;
  selector: LabelSelector;
  /** Seconds past its deletion time after which a pod is no longer waited for; 0 for never. */
  skipWaitForDelete: number;
}

export interface Circumstances {
  now: number;
  /** Whether the DaemonSet that a pod names is known to be deleted. */
  isOrphan: (pod: Pod) => boolean;
}

export type Verdict =
  { action: "remove" } | { action: "skip"; reason: string } | { action: "refuse"; findings: Finding[] };

function reasonToSkip(pod: Pod, policy: PodPolicy, { now, isOrphan }: Circumstances): string | undefined {
  const deleted = Date.parse(pod.metadata.deletionTimestamp ?? "");
  if (!matches(policy.selector, pod.metadata.labels)) return "not selected";
  if (policy.skipWaitForDelete > 0 && now - deleted > policy.skipWaitForDelete * 1000)
    return "terminating for longer than skip_wait_for_delete_timeout";
  if (isMirror(pod)) return "static pod";
  if (isDaemon(pod) && !isFinished(pod) && policy.ignoreDaemonSets && !isOrphan(pod)) return "DaemonSet pod";
  return undefined;
}

type Rule = (pod: Pod, policy: PodPolicy, circumstances: Circumstances) => Finding | undefined;

function refuse(code: Code, pod: Pod, message: string, remedy: Remedy): Finding {
  return podFinding("error", code, pod, message, remedy);
}

const daemonSet: Rule = (pod, _policy, { isOrphan }) =>
  isDaemon(pod) && !isOrphan(pod)
    ? refuse("DaemonSetPod", pod, "a DaemonSet would put it straight back", [
        { set: "ignore_daemonsets", to: true },
        " to leave it",
      ])
    : undefined;

const localData: Rule = (pod, policy) =>
  pod.spec?.volumes?.some((volume) => volume.emptyDir) && !policy.deleteEmptyDirData
    ? refuse("LocalData", pod, "its emptyDir data would be lost", [
        { set: "delete_emptydir_data", to: true },
        " to discard it",
      ])
    : undefined;

const unmanaged: Rule = (pod, policy, { isOrphan }) =>
  (!controllerOf(pod) || (isDaemon(pod) && isOrphan(pod))) && !policy.force
    ? refuse("UnmanagedPod", pod, "no controller would recreate it", [
        { set: "force", to: true },
        " to remove it for good",
      ])
    : undefined;

const losses: [Rule, Pick<Finding, "message" | "remedy">][] = [
  [localData, { message: "its emptyDir data is discarded", remedy: "save the data first, if it matters" }],
  [
    unmanaged,
    {
      message: "it is removed for good, as no controller would recreate it",
      remedy: "put it under a controller, if it is needed",
    },
  ],
];

/** Warnings of what is destroyed with a pod that goes only because the policy allows that. */
export function lossesOf(pod: Pod, policy: PodPolicy, circumstances: Circumstances): Finding[] {
  if (!(policy.force || policy.deleteEmptyDirData) || isFinished(pod) || isTerminating(pod)) return [];
  const strict = { ...policy, force: false, deleteEmptyDirData: false };
  return losses.flatMap(([rule, words]) => {
    const refusal = rule(pod, strict, circumstances);
    return refusal ? [{ ...withRemedy(refusal, words.remedy), ...words, severity: "warning" as const }] : [];
  });
}

/** kubectl's rules, but with every objection to a pod, so that one rerun is enough. */
export function judgePod(pod: Pod, policy: PodPolicy, circumstances: Circumstances): Verdict {
  const reason = reasonToSkip(pod, policy, circumstances);
  if (reason) return { action: "skip", reason };
  if (isFinished(pod)) return { action: "remove" };
  const daemon = daemonSet(pod, policy, circumstances);
  const findings = daemon
    ? [daemon]
    : [localData, unmanaged].flatMap((rule) => rule(pod, policy, circumstances) ?? []);
  return findings.length > 0 ? { action: "refuse", findings } : { action: "remove" };
}
