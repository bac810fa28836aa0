import type { PodReport } from "../core/drain/report.ts";
import { spelledFor, summarize, type Severity } from "../core/findings/finding.ts";
import { pathOf } from "../core/kube/objects.ts";
import { printable } from "../core/text.ts";
import type { Spelling } from "../options/parse.ts";
import { inFlags } from "../options/spelling.ts";
import type { Result } from "../run/result.ts";

const severities: Severity[] = ["error", "warning", "info"];

function changedLines({ before, after }: NonNullable<Result["diff"]>): string[] {
  const [old, now] = [before, after].map((text) => new Set(text.split("\n"))) as [Set<string>, Set<string>];
  return [
    ...[...old].filter((line) => !now.has(line)).map((line) => `- ${line}`),
    ...[...now].filter((line) => !old.has(line)).map((line) => `+ ${line}`),
  ];
}

/** A result for people: its first line, then its findings by severity. */
export function textOf({ msg, findings, diff }: Result, spell: Spelling): string {
  const typed = spelledFor(inFlags(spell), findings);
  const lines = severities.flatMap((severity) =>
    summarize(
      typed.filter((one) => one.severity === severity),
      10,
      "\n  ",
    ).map((line) => `${severity} ${line}`),
  );
  return [...[...(diff ? changedLines(diff) : []), msg.split("\n")[0] ?? ""].map(printable), ...lines].join(
    "\n",
  );
}

/** Rows in aligned columns. */
export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((w, row) => Math.max(w, row[column]?.length ?? 0), 0),
  );
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

/** A blocked pod's reason is left to the findings, which follow. */
export function podTable(pods: PodReport[]): string {
  return table(pods.map((pod) => [pod.outcome, pathOf(pod), pod.outcome === "blocked" ? "" : pod.reason]));
}
