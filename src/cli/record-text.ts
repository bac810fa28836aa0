import { InputError } from "../core/errors.ts";
import { titleOf } from "../core/kube/objects.ts";
import type { NodeReport, RollReport } from "../core/record/report.ts";
import type { RollSummary } from "../core/record/story.ts";
import { duration, minuteOf } from "../core/record/time.ts";
import { caveatsOf, darkRowOf, failureOf, lowestOf, versionsOf } from "../core/record/words.ts";
import { count, printable } from "../core/text.ts";
import { recordPage } from "../report/record-page.ts";
import type { Result } from "../run/result.ts";
import { writeReport } from "./report-file.ts";
import type { View } from "./subcommand.ts";
import { table } from "./text.ts";

const MOST_ROWS = 40;

export function presentHistory(
  { rolls = [] }: { rolls?: RollSummary[] },
  { output, usual }: View,
): string | undefined {
  if (output !== "text" || rolls.length === 0) return undefined;
  const rows = rolls.map((roll) => [
    roll.name ?? "-",
    roll.id,
    roll.state,
    `${roll.nodes_done}/${roll.nodes_total}`,
    roll.target ?? "-",
    minuteOf(roll.started_at),
    roll.ended_at ? minuteOf(roll.ended_at) : "-",
  ]);
  return `${table([["NAME", "ID", "STATE", "DONE", "TARGET", "STARTED", "ENDED"], ...rows])}\n\n${usual}`;
}

function shortTable(heads: string[], rows: string[][], noun: string): string[] {
  const rest = rows.length - MOST_ROWS;
  const more =
    rest > 0 ? `\n… and ${count(rest, `more ${noun}`)}; --output json and --report have them all` : "";
  return rows.length > 0 ? [table([heads, ...rows.slice(0, MOST_ROWS)]) + more] : [];
}

const timeOf = (seconds: number | undefined): string => (seconds === undefined ? "-" : duration(seconds));

function nodeTable(nodes: NodeReport[]): string[] {
  const isPlain = ({ outcome }: NodeReport): number => Number(outcome === "done" || outcome === "pending");
  const ordered = nodes.length > MOST_ROWS ? nodes.toSorted((a, b) => isPlain(a) - isPlain(b)) : nodes;
  const rows = ordered.map((node) => [
    String(node.wave || "-"),
    node.name,
    node.outcome,
    timeOf(node.times.cordoned ? node.seconds : undefined),
    timeOf(node.phases.drain),
    timeOf(node.phases.upgrade),
    String(node.evicted),
    versionsOf(node),
  ]);
  return shortTable(
    ["WAVE", "NODE", "OUTCOME", "TIME", "DRAIN", "TASKS", "EVICTED", "VERSION"],
    rows,
    "node",
  );
}

export function saveReport(result: Result & Partial<RollReport>, path: string): void {
  if (result.roll) writeReport(path, recordPage(result as RollReport));
  else if (!result.failed) throw new InputError(`there is no record to write to ${path}`);
}

export function presentReport(result: Partial<RollReport>, { output, usual }: View): string | undefined {
  if (!result.roll || output !== "text") return undefined;
  const report = result as RollReport;
  const { roll, predicted, nodes } = report;
  const workloads = report.workloads.map((one) => [
    titleOf(one),
    String(one.evicted),
    lowestOf(one),
    timeOf(one.seconds_at_lowest),
  ]);
  const findings = nodes.flatMap(({ name, findings }) =>
    findings.map(({ code, object, message }) => [name, code, `${titleOf(object)}: ${message}`]),
  );
  const notes = [
    `it took ${duration(roll.seconds)}${predicted.seconds === undefined ? "" : `; the plan said ${duration(predicted.seconds)}`}`,
    ...nodes.flatMap(({ name, failure }) => (failure ? [failureOf(name, failure)] : [])),
    ...(roll.etcd_snapshot ? [`etcd was saved to ${roll.etcd_snapshot}`] : []),
    ...caveatsOf(report),
  ];
  return [
    ...nodeTable(nodes),
    ...shortTable(["WORKLOAD", "EVICTED", "FEWEST READY", "FOR"], workloads, "workload"),
    ...shortTable(["SERVICE", "IN THE PLAN", "DARK FOR"], report.dark_services.map(darkRowOf), "Service"),
    ...shortTable(["NODE", "FINDING", "WHAT HAPPENED"], findings, "finding"),
    [usual, ...notes.map(printable)].join("\n"),
  ].join("\n\n");
}
