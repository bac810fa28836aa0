import { isError, spelledFor, type Finding } from "../../core/findings/finding.ts";
import { gateLines, type GateState } from "../../core/gates/gate.ts";
import { duration } from "../../core/record/time.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { listed, printable } from "../../core/text.ts";
import { inRole } from "../../options/spelling.ts";
import type { Context } from "../../ports.ts";
import { outlineOf } from "../plan/outline.ts";
import { windowOf } from "./admit.ts";
import type { Member } from "./hosts.ts";
import type { RunPlan } from "./plan-run.ts";
import { acceptedBy, drainOf, type RoleArgs } from "./scene.ts";

export interface Presented {
  /** For the role to print beneath the message. */
  lines?: string[];
  /** For the role to print after the errors. */
  advice?: string[];
  /** The plan as an HTML page. */
  page?: string;
}

interface Verdict {
  state: ClusterState;
  members: Member[];
  planned: RunPlan;
  /** How many of the roll's waves stand before this run's. */
  firstWave?: number;
  findings: Finding[];
  gates: GateState[];
  /** Why a pause or the window would let no wave start now. */
  closed?: { msg: string };
}

const MOST_WAVES = 50;
const ADVICE =
  "These settings would let the roll go ahead. Read each line, and merge it with the settings that you have:";

function linesOf({ planned: { plan, waves }, firstWave = 0, findings, gates, closed }: Verdict): string[] {
  const { estimate } = plan;
  if (findings.some(isError)) return [];
  return [
    ...waves.slice(0, MOST_WAVES).map((wave, index) => `  ${firstWave + index + 1}. ${listed(wave, 20)}`),
    ...(waves.length > MOST_WAVES ? [`  and ${waves.length - MOST_WAVES} more waves`] : []),
    ...gateLines(gates),
    `It will take about ${duration(estimate.seconds)}. ${estimate.basis}`,
    ...(closed ? [`A real run would start no wave now: ${closed.msg}`] : []),
  ];
}

async function settingsOf(args: RoleArgs): Promise<Record<string, string>> {
  const window = await windowOf(args);
  const of = (key: "tasks" | "hooks"): string =>
    [...new Set(args.hosts.flatMap((host) => host[key] ?? []))].join(", ");
  const rows = {
    Name: args.name,
    Tasks: of("tasks"),
    Hooks: of("hooks"),
    Selector: args.selector,
    Window: window && (await import("../../core/roll/window.ts")).describeWindow(window),
    Soak: args.soak > 0 && duration(args.soak),
    "A blocked node": args.on_blocked === "skip" ? "is passed over" : "stops the roll",
  };
  return Object.fromEntries(Object.entries(rows).flatMap(([label, text]) => (text ? [[label, text]] : [])));
}

async function pageOf(
  context: Context,
  { state, members, planned, findings, gates }: Verdict,
  args: RoleArgs,
): Promise<string> {
  const plan = { ...planned.plan, waves: planned.waves, feasible: !findings.some(isError), gates };
  const outline = outlineOf(
    plan,
    state,
    members.map(({ node }) => node),
    {
      drain: drainOf(args),
      accept: acceptedBy(args),
      target_version: args.target_version,
      read_from: await context.server(),
      context: await context.contextName(),
    },
  );
  return (await import("../../report/plan-page.ts")).planPage(
    outline,
    spelledFor(inRole, findings),
    await settingsOf(args),
  );
}

/** The plan as the role shows it. */
export async function presentPlan(context: Context, verdict: Verdict, args: RoleArgs): Promise<Presented> {
  const { variables = [] } = (verdict.findings.some(isError) && verdict.planned.plan.settings) || {};
  return {
    lines: linesOf(verdict).map(printable),
    advice: variables.length > 0 ? [ADVICE, ...variables].map(printable) : [],
    page: args.report && (await pageOf(context, verdict, args)),
  };
}
