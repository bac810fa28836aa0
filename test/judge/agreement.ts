import type { Manifest } from "../sandbox/api.ts";
import { workloadOf } from "./live-view.ts";

/** With these the plan speaks of a pod's replacement, which only the scheduler or admission can confirm. */
const ABOUT_REPLACEMENTS = ["NoCapacity", "PinnedToNode", "ReplacementRefused"];
/** Whether a surge's pod finds room is the scheduler's matter too, though its budget gives the code. */
const codeOf = ({ code, message }: Manifest): string =>
  message.includes("an extra pod has nowhere to land") ? "NoCapacity" : code;
/** A drain that meets one of these evicts nothing, as kubectl's does. */
const REFUSALS = ["UnmanagedPod", "LocalData", "DaemonSetPod"];

/** With these a warning says that a drain waits for a Job, and stops if it does not end. */
export const JOB_CODES = ["JobInterrupted", "BudgetManaged"];

/** What was said and done about one node, all from one state of the cluster. */
export interface Hearing {
  node: string;
  /** Its pods before the drain. */
  pods: Manifest[];
  /** The results of `upgrade_plan` for this node, of `drain` in check mode, and of the drain of its wave. */
  plan: Manifest;
  check: Manifest;
  drain: Manifest;
  /** From the API server: the UIDs of the pods that the drain left, and the workloads that then lacked a pod. */
  left: Set<string>;
  short: Set<string>;
}

const errorsOf = (result: Manifest): Manifest[] =>
  result.findings.filter(({ severity }: Manifest) => severity === "error");

const says = (result: Manifest, name: string, words: RegExp): boolean =>
  result.findings.some(({ object, message }: Manifest) => object.name === name && words.test(message));

const outcomeIn = (result: Manifest, { metadata }: Manifest): string | undefined =>
  result.pods?.find(({ uid }: Manifest) => uid === metadata.uid)?.outcome;

/** Each pod about which the plan, check mode and the drain do not say the same, with what they said. */
export function disagreementsIn({ node, pods, plan, check, drain, left, short }: Hearing): string[] {
  const wasRefused = errorsOf(check).some(({ code }) => REFUSALS.includes(code));
  const isHeld = (pod: Manifest): boolean =>
    drain.failed && left.has(pod.metadata.uid) && outcomeIn(check, pod) !== "skipped";

  return pods.flatMap((pod) => {
    const workload = workloadOf(pod);
    const fellows = pods.filter((other) => workloadOf(other) === workload);
    // One finding may stand for all the pods that a workload has on the node.
    const codesIn = (result: Manifest): string[] =>
      errorsOf(result)
        .filter(({ object }) =>
          [workload, ...fellows.map(({ metadata }) => metadata.name)].includes(object.name),
        )
        .map(codeOf);
    const [planned, checked] = [codesIn(plan), codesIn(check)];
    const planBlocks = planned.some((code) => !ABOUT_REPLACEMENTS.includes(code));
    const checkBlocks = checked.some((code) => !ABOUT_REPLACEMENTS.includes(code));
    const waitsForAnother =
      wasRefused ||
      short.has(workload) ||
      // Check mode has warned that the drain may stop at a Job.
      (workload === "job" && check.findings.some(({ code }: Manifest) => JOB_CODES.includes(code))) ||
      // Check mode has warned that the surge may find no place.
      says(check, workload, /may take the last room|may leave that no node/) ||
      // It stays behind a pod that is held itself.
      says(drain, pod.metadata.name, /it goes after /) ||
      // Longhorn frees its instance manager only once the node's volumes have left.
      (workload === "instance-manager" && pods.some((other) => other !== pod && isHeld(other)));
    const isDisputed =
      (planBlocks && checked.length === 0) ||
      (checkBlocks && planned.length === 0) ||
      (checkBlocks && !fellows.some(isHeld)) ||
      (isHeld(pod) && checked.length === 0 && !waitsForAnother) ||
      (outcomeIn(check, pod) === "skipped" && !left.has(pod.metadata.uid)) ||
      (outcomeIn(check, pod) === "would_evict" && left.has(pod.metadata.uid) && !drain.failed);
    if (!isDisputed) return [];
    const said = [
      `the plan has ${planned.join() || "no error"}`,
      `check mode has ${checked.join() || "no error"} and says ${outcomeIn(check, pod)}`,
      `the drain ${drain.failed ? "failed" : "succeeded"}, and the pod ${left.has(pod.metadata.uid) ? "stayed" : "went"}`,
    ];
    return [`${pod.metadata.name} on ${node}: ${said.join("; ")}`];
  });
}
