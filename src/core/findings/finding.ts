import { refTo, titleOf, type Budget, type Node, type ObjectRef, type Pod } from "../kube/objects.ts";
import { ownerOf } from "../kube/pods.ts";
import { count, groupBy, listed, printable } from "../text.ts";
import { matchesPattern } from "./pattern.ts";
import { spellRemedy, type Front, type Remedy, type RemedyPart } from "./remedy.ts";

export const codes = [
  // drain and plan
  "UnmanagedPod",
  "DaemonSetPod",
  "LocalData",
  "DataLeftBehind",
  "BudgetExhausted",
  "BudgetNeverAllows",
  "BudgetOverlap",
  "BudgetManaged",
  "JobInterrupted",
  "EvictionDenied",
  "StuckTerminating",
  "PodReturns",
  "PodRemains",
  "SurgePlanned",
  "SurgeDeclined",
  "SurgeReverted",
  "SurgeLeft",
  "NodeNotReady",
  "ForeignCordon",
  // plan
  "NoCapacity",
  "PinnedToNode",
  "Downtime",
  "VersionSkew",
  "UnknownConstraint",
  "ReplacementRefused",
  "RemovedApi",
  "DrainTooSlow",
  // roll
  "RollLocked",
  "NodeGone",
  "NodeUnfinished",
  "RollMismatch",
  "HostNotReady",
  "WrongHost",
  "WillNotStart",
  "QuorumAtRisk",
  // health_check
  "GateClosed",
  // wait_for_unmount
  "VolumeAttached",
  "VolumeMounted",
  "VolumeKept",
  "LeakedMount",
  // recycle_check
  "ClaimReplaced",
  "VolumeInUse",
  "RecycleFailed",
  "RecycleStalled",
  "DeleteFailed",
  "Retained",
  // wait_for_workloads
  "NoPodsCreated",
  "PodUnschedulable",
  "PodNotReady",
  "ClaimPending",
  "WrongVersion",
  // any step
  "Forbidden",
  "NotChecked",
] as const;

export type Code = (typeof codes)[number];
export type Severity = "error" | "warning" | "info";

export interface Finding {
  code: Code;
  severity: Severity;
  object: ObjectRef;
  message: string;
  remedy: string;
  /** The remedy as data, where it names an option. */
  remedy_parts?: RemedyPart[];
  /** The workload and the budgets that it concerns, beside its object. */
  workload?: ObjectRef;
  budgets?: ObjectRef[];
  /** The node that it holds up, where a result covers several. */
  node?: string;
  /** Its kind, where a code has several. A pattern matches it as CAUSE or OBJECT/CAUSE. */
  cause?: string;
  /** No `accept` lifts it. Results do not show this. */
  firm?: true;
}

export function finding(
  severity: Severity,
  code: Code,
  object: ObjectRef,
  message: string,
  remedy: Remedy,
): Finding {
  return withRemedy({ code, severity, object, message, remedy: "" }, remedy);
}

export function nodeFinding(
  severity: Severity,
  code: Code,
  node: Node,
  message: string,
  remedy: Remedy,
): Finding {
  return finding(severity, code, refTo("Node", node), message, remedy);
}

/** A finding that a pattern matches by the pod's name, its workload's, or that of one of these budgets. */
export function podFinding(
  severity: Severity,
  code: Code,
  pod: Pod,
  message: string,
  remedy: Remedy,
  budgets: Budget[] = [],
): Finding {
  const found = finding(severity, code, refTo("Pod", pod), message, remedy);
  const workload = ownerOf(pod);
  if (workload) found.workload = workload;
  if (budgets.length > 0) found.budgets = budgets.map((budget) => refTo("PodDisruptionBudget", budget));
  return found;
}

function withRemedy({ remedy_parts, ...found }: Finding, remedy: Remedy): Finding {
  const namesOption = typeof remedy !== "string" && remedy.some((part) => typeof part !== "string");
  return { ...found, remedy: spellRemedy(remedy), ...(namesOption && { remedy_parts: remedy }) };
}

/** The findings with their remedies in a front's own words. */
export function spelledFor(front: Front, findings: Finding[]): Finding[] {
  return findings.map((one) =>
    one.remedy_parts ? { ...one, remedy: spellRemedy(one.remedy_parts, front) } : one,
  );
}

export const GRANT_IT = "grant it, or bind this account to both the ClusterRole and the Role slipway-roll";

export function isError({ severity }: Finding): boolean {
  return severity === "error";
}

/** Whether `accept` has the finding's code, alone or as CODE:PATTERN with a pattern that matches. */
export function isAccepted(one: Finding, accept: readonly string[] = []): boolean {
  const { code, object, workload = object, budgets = [], cause } = one;
  const causes = cause ? [{ name: cause }, { namespace: object.name, name: cause }] : [];
  const matchesOne = (pattern: string): boolean =>
    [object, workload, ...budgets, ...causes].some((ref) => matchesPattern(pattern, ref));
  return (
    !one.firm &&
    accept.some(
      (item) => item === code || (item.startsWith(`${code}:`) && matchesOne(item.slice(code.length + 1))),
    )
  );
}

export function firm(one: Finding): Finding {
  return { ...one, firm: true };
}

export function asWarning(one: Finding): Finding {
  return { ...one, severity: "warning" };
}

/** Turns the errors that `accept` admits into warnings. */
export function accepting(findings: Finding[], accept: readonly string[] = []): Finding[] {
  return findings.map((one) => (isError(one) && isAccepted(one, accept) ? asWarning(one) : one));
}

/** For people: one line a cause, with at most `most` lines of each code, so that no code is crowded out. */
export function summarize(findings: Finding[], most = 5, beforeRemedy = ". "): string[] {
  return [...groupBy(findings, (one) => one.code)].flatMap(([code, ofCode]) => {
    const causes = [...groupBy(ofCode, (one) => `${one.message}\n${one.remedy}`).values()];
    const lines = causes.slice(0, most).map((alike) => lineFor(alike, beforeRemedy));
    const rest = causes.slice(most);
    const others = listed([...new Set(rest.flat().map((one) => titleOf(one.object)))]);
    return rest.length > 0
      ? [...lines, `${code}: and ${count(rest.length, "more cause")}, at ${printable(others)}`]
      : lines;
  });
}

function lineFor(alike: [Finding, ...Finding[]], beforeRemedy: string): string {
  const [{ code, message, remedy }] = alike;
  const names = alike.map(({ object, node }) =>
    node && node !== object.name ? `${titleOf(object)} on ${node}` : titleOf(object),
  );
  return `${code}: ${printable(listed([...new Set(names)], 10))}: ${printable(message)}${remedy ? `${beforeRemedy}Remedy: ${printable(remedy)}` : ""}`;
}
