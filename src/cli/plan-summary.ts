import { writeFile } from "node:fs/promises";
import { InputError, messageOf } from "../core/errors.ts";
import { outlineWaves, type PlanOutline, type WaveOutline } from "../core/plan/outline.ts";
import { count, listed } from "../core/text.ts";
import { planPage } from "../report/plan-page.ts";
import type { Result } from "../run/result.ts";
import type { View } from "./subcommand.ts";
import { table } from "./text.ts";

const MOST_ROWS = 40;

/** The waves, then the verdict and the findings, which so stay on the screen. */
export async function presentPlan(
  result: Result & Partial<PlanOutline>,
  { flags, output, usual }: View,
): Promise<string | undefined> {
  if (!result.waves) return undefined;
  const plan = result as Result & PlanOutline;
  if (flags.report !== undefined)
    await writeFile(flags.report, planPage(plan, plan.findings)).catch((error: unknown) => {
      throw new InputError(`cannot write the report: ${messageOf(error)}`);
    });
  if (output === "json" || plan.waves.length === 0) return undefined;

  const waves = outlineWaves(plan, plan.findings);
  const shown = waves
    .filter(
      ({ number, nodes }) =>
        number <= MOST_ROWS / 2 || waves.length <= MOST_ROWS || nodes.some(({ errors }) => errors > 0),
    )
    .slice(0, MOST_ROWS);
  const hidden = waves.length - shown.length;
  const rest =
    hidden > 0 ? `\n… and ${count(hidden, "more wave")}; --output json and --report have them all` : "";
  return `${table([["WAVE", "ZONE", "NODES", "NOTES"], ...shown.map(rowOf)])}${rest}\n\n${usual}`;
}

function rowOf({ number, role, zone, nodes }: WaveOutline): string[] {
  const blocked = nodes.filter(({ errors }) => errors > 0).map(({ name }) => name);
  const warnings = nodes.reduce((sum, node) => sum + node.warnings, 0);
  const notes = [
    role,
    blocked.length > 0 && `BLOCKED${nodes.length > 1 ? ` at ${listed(blocked, 3)}` : ""}`,
    warnings > 0 && count(warnings, "warning"),
  ];
  return [
    String(number),
    zone ?? "-",
    listed(
      nodes.map(({ name }) => name),
      6,
    ),
    notes.filter(Boolean).join("; "),
  ];
}
