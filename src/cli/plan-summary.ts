import type { Settings } from "../core/findings/settings.ts";
import { gateLines } from "../core/gates/gate.ts";
import { outlineWaves, type PlanOutline, type WaveOutline } from "../core/plan/outline.ts";
import { duration } from "../core/record/time.ts";
import { count, listed, printable } from "../core/text.ts";
import type { Result } from "../run/result.ts";
import type { View } from "./subcommand.ts";
import { table } from "./text.ts";

const MOST_ROWS = 40;

/** The waves, then the verdict and the findings, which so stay on the screen. */
export function presentPlan(
  result: Result & Partial<PlanOutline>,
  { output, usual }: View,
): string | undefined {
  if (!result.waves) return undefined;
  const plan = result as Result & PlanOutline;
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
  return [
    table([["WAVE", "ZONE", "NODES", "NOTES"], ...shown.map(rowOf)]) + rest,
    gateLines(plan.gates ?? []).join("\n"),
    plan.estimate && `It will take about ${duration(plan.estimate.seconds)}. ${plan.estimate.basis}`,
    usual + (plan.settings ? settingsText(plan.settings) : ""),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function settingsText({ flags, variables, unsolved }: Settings): string {
  if (flags.length === 0) return "";
  const rest = unsolved > 0 ? `, once the other ${count(unsolved, "blocker is", "blockers are")} fixed` : "";
  return [
    "",
    "",
    `The plan passes with the settings below${rest}. Read each line first: it gives something up.`,
    ...(variables.length > 0
      ? ["", "For the playbook, merge with the variables that you have:", "", ...variables]
      : []),
    "",
    "For this command, add:",
    "",
    ...flags.map((flag, index) => `  ${flag}${index < flags.length - 1 ? " \\" : ""}`),
  ]
    .map(printable)
    .join("\n");
}

function rowOf({ number, role, zone, pool, nodes, narrowed, mayWait }: WaveOutline): string[] {
  const blocked = nodes.filter(({ errors }) => errors > 0).map(({ name }) => name);
  const warnings = nodes.reduce((sum, node) => sum + node.warnings, 0);
  const notes = [
    role,
    pool && `pool ${pool}`,
    blocked.length > 0 && `BLOCKED${nodes.length > 1 ? ` at ${listed(blocked, 3)}` : ""}`,
    mayWait.length > 0 && `may wait for a Job${nodes.length > 1 ? ` at ${listed(mayWait, 3)}` : ""}`,
    warnings > 0 && count(warnings, "warning"),
    !role && narrowed,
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
