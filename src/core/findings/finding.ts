import { titleOf, type ObjectRef } from "../kube/objects.ts";
import { count, groupBy, listed } from "../text.ts";

export const codes = [
  // drain and plan
  "UnmanagedPod",
  "DaemonSetPod",
  "LocalData",
  "BudgetExhausted",
  "BudgetNeverAllows",
  "BudgetOverlap",
  "BudgetManaged",
  "JobInterrupted",
  "EvictionDenied",
  "StuckTerminating",
  "PodReturns",
  "PodRemains",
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
  /** The node that it holds up, where a result covers several. */
  node?: string;
}

export function finding(
  severity: Severity,
  code: Code,
  object: ObjectRef,
  message: string,
  remedy: string,
): Finding {
  return { code, severity, object, message, remedy };
}

export const GRANT_IT = "grant it, or bind this account to both the ClusterRole and the Role slipway-roll";

export function isError({ severity }: Finding): boolean {
  return severity === "error";
}

/** Turns the errors that have one of these codes into warnings. */
export function accepting(findings: Finding[], accept: readonly string[] = []): Finding[] {
  return findings.map((one) =>
    isError(one) && accept.includes(one.code) ? { ...one, severity: "warning" } : one,
  );
}

/**
 * Remedies name options as a module takes them: a word with an underscore, or any word after "set".
 * `spell` gives another front's name for one, which is passed if it is a flag.
 */
export function respelt(findings: Finding[], spell: (option: string) => string | undefined): Finding[] {
  const rewrite = (words: string, set?: string, value = "", bare?: string): string => {
    const name = spell(set ?? bare ?? "");
    if (!name || !set) return name ?? words;
    return name.startsWith("--") ? `pass ${name}` : `set ${name}${value}`;
  };
  const options = /\bset (\w+)(: true)?|(?<![\w./-])([a-z]+(?:_[a-z]+)+)\b/g;
  return findings.map((one) => ({ ...one, remedy: one.remedy.replace(options, rewrite) }));
}

/** For people: one line a cause, with at most `most` lines of each code, so that no code is crowded out. */
export function summarize(findings: Finding[], most = 5): string[] {
  return [...groupBy(findings, (one) => one.code)].flatMap(([code, ofCode]) => {
    const causes = [...groupBy(ofCode, (one) => `${one.message}\n${one.remedy}`).values()];
    const lines = causes.slice(0, most).map(lineFor);
    const rest = causes.slice(most);
    const others = listed([...new Set(rest.flat().map((one) => titleOf(one.object)))]);
    return rest.length > 0
      ? [...lines, `${code}: and ${count(rest.length, "more cause")}, at ${others}`]
      : lines;
  });
}

function lineFor(alike: [Finding, ...Finding[]]): string {
  const [{ code, message, remedy }] = alike;
  const names = alike.map(({ object, node }) =>
    node && node !== object.name ? `${titleOf(object)} on ${node}` : titleOf(object),
  );
  return `${code}: ${listed([...new Set(names)], 10)}: ${message}${remedy ? `. Remedy: ${remedy}` : ""}`;
}
