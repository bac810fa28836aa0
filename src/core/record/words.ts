import { count } from "../text.ts";
import type { NodeReport, RollReport, WorkloadReport } from "./report.ts";
import type { RollSummary } from "./story.ts";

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

export function tallyOf({ roll, workloads }: RollReport): string {
  const down = workloads.filter(isDown).length;
  const cost = down > 0 ? `, ${count(down, "workload")} had no ready pod for a time` : "";
  return `${roll.nodes_done} of ${count(roll.nodes_total, "node")} done, ${count(roll.evicted, "pod")} evicted${cost}`;
}

export function versionsOf({ version_before: before, version_after: after }: NodeReport): string {
  return [...new Set([before, after])].filter(Boolean).join(" → ");
}

/** What is known of the fewest ready pods that a workload had. */
export function lowestOf({ lowest_ready, ready_before, observed }: WorkloadReport): string {
  if (lowest_ready === undefined) return observed ? "never fewer than before" : "not observed";
  return `${lowest_ready} of ${ready_before}${observed ? "" : " (observed only in part)"}`;
}

/** What the record lacks, a sentence each. */
export function caveatsOf({ observed: { coverage }, left_out }: RollReport): string[] {
  return [
    ...(coverage === "none" ? ["ready counts were not observed during this roll"] : []),
    ...(coverage === "part" ? ["ready counts were observed during only a part of this roll"] : []),
    ...left_out.map((what) => `to fit in a ConfigMap, the record leaves out ${what}`),
  ];
}

export function failureOf(node: string, { task, error }: NonNullable<NodeReport["failure"]>): string {
  return `${node} failed at "${task}": ${error}`;
}
