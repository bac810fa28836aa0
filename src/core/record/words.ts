import { pathOf } from "../kube/objects.ts";
import { count } from "../text.ts";
import type { DarkReport, NodeReport, RollReport, WorkloadReport } from "./report.ts";
import type { RollSummary } from "./story.ts";
import { duration } from "./time.ts";

const states: Record<RollSummary["state"], string> = {
  running: "is not finished",
  paused: "is paused",
  failed: "has failed",
  finished: "has finished",
  aborted: "was aborted",
};

/** "the roll 2027-01-patching has finished". */
export function verdictOf({ name, id, state }: RollSummary): string {
  return `the roll ${name ?? id} ${states[state]}`;
}

export function isDown({ lowest_ready }: WorkloadReport): boolean {
  return lowest_ready === 0;
}

export function tallyOf({ roll, workloads, dark_services }: RollReport): string {
  const down = workloads.filter(isDown).length;
  const cost = down > 0 ? `, ${count(down, "workload")} had no ready pod for a time` : "";
  const dark = dark_services.filter(({ seconds }) => seconds).length;
  const felt = dark > 0 ? `, ${count(dark, "Service was", "Services were")} dark` : "";
  return `${roll.nodes_done} of ${count(roll.nodes_total, "node")} done, ${count(roll.evicted, "pod")} evicted${cost}${felt}`;
}

export function versionsOf({ version_before: before, version_after: after }: NodeReport): string {
  return [...new Set([before, after])].filter(Boolean).join(" → ");
}

/** What is known of the fewest ready pods that a workload had. */
export function lowestOf({ lowest_ready, ready_before, observed }: WorkloadReport): string {
  if (lowest_ready === undefined) return observed ? "never fewer than before" : "not observed";
  return `${lowest_ready} of ${ready_before}${observed ? "" : " (observed only in part)"}`;
}

/** The cells of a Service's row: its name, whether the plan named it, and for how long it was dark. */
export function darkRowOf({ planned, seconds, ...service }: DarkReport): string[] {
  const time = seconds === undefined ? "not observed" : seconds > 0 ? duration(seconds) : "never";
  return [pathOf(service), planned === undefined ? "-" : planned ? "yes" : "no", time];
}

/** What the record lacks, a sentence each. */
export function caveatsOf({ observed: { coverage, services }, left_out }: RollReport): string[] {
  return [
    ...(coverage === "none" ? ["ready counts were not observed during this roll"] : []),
    ...(coverage === "part" ? ["ready counts were observed during only a part of this roll"] : []),
    ...(coverage !== "none" && !services ? ["Services were not observed during this roll"] : []),
    ...left_out.map((what) => `to fit in a ConfigMap, the record leaves out ${what}`),
  ];
}

export function failureOf(node: string, { task, error }: NonNullable<NodeReport["failure"]>): string {
  return `${node} failed at "${task}": ${error}`;
}
