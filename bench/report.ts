export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)]! + sorted[Math.floor(sorted.length / 2)]!) / 2;
}

/** As Markdown, so that it can go into docs/performance.md as it is. */
export function printTable(title: string, head: string[], rows: string[][]): void {
  const widths = head.map((_, column) => Math.max(3, ...[head, ...rows].map((row) => row[column]!.length)));
  const line = (cells: string[]): string =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(" | ")} |`;
  const lines = [head, widths.map((width) => "-".repeat(width)), ...rows].map(line);
  console.log(`\n${title}\n\n${lines.join("\n")}`);
}

export interface Target {
  work: string;
  target: string;
  measured: string;
  met: boolean;
}

export function printTargets(targets: Target[]): void {
  const rows = targets.map(({ work, target, measured, met }) => [
    work,
    target,
    measured,
    met ? "met" : "MISSED",
  ]);
  if (rows.length > 0) printTable("Targets", ["Work", "Target", "Measured", "Verdict"], rows);
}

export const progress = (line: string): void => console.error(`  ${line}`);
