import { spelledFor } from "../../core/findings/finding.ts";
import { gateLines } from "../../core/gates/gate.ts";
import type { Plan } from "../../core/plan/plan.ts";
import { duration } from "../../core/record/time.ts";
import type { RollRecord, Stop } from "../../core/roll/roll-record.ts";
import { listed, printable } from "../../core/text.ts";
import { inRole } from "../../options/spelling.ts";
import type { Context } from "../../ports.ts";
import { outlineOf } from "../plan/outline.ts";
import type { Party } from "./hosts.ts";
import { windowOf } from "./pause.ts";
import type { RunPlan } from "./plan-run.ts";
import type { RoleArgs, Told } from "./scene.ts";

/** The plan as the role shows it. */

const MOST_WAVES = 50;
const ADVICE =
  "These settings would let the roll go ahead. Read each line, and merge it with the settings that you have:";

/** `closed` is why a pause or the window would let no wave start now. */
export function presentPlan(plan: Plan, { firstWave = 0 }: RollRecord, closed?: Stop): Partial<Told> {
  const { waves, estimate, gates = [], settings: { variables = [] } = {} } = plan;
  if (!plan.feasible) return { lines: [], advice: variables[0] ? [ADVICE, ...variables].map(printable) : [] };
  const lines = [
    ...waves.slice(0, MOST_WAVES).map((wave, index) => `  ${firstWave + index + 1}. ${listed(wave, 20)}`),
    ...(waves.length > MOST_WAVES ? [`  and ${waves.length - MOST_WAVES} more waves`] : []),
    ...gateLines(gates),
    `It will take about ${duration(estimate.seconds)}. ${estimate.basis}`,
    ...(closed ? [`A real run would start no wave now: ${closed.msg}`] : []),
  ];
  return { lines };
}

export async function pageOfPlan(
  context: Context,
  args: RoleArgs,
  run: RunPlan,
  party: Party,
): Promise<string> {
  const source = { read_from: await context.server(), context: await context.contextName() };
  const outline = outlineOf(run.plan, run.cluster, party.nodes, { ...args, ...source });
  const window = await windowOf(args);
  const of = (key: "tasks" | "hooks"): string =>
    [...new Set(args.hosts.flatMap((host) => host[key] ?? []))].join(", ");
  const rows = {
    ...{ Name: args.name, Tasks: of("tasks"), Hooks: of("hooks"), Selector: args.selector },
    Window: window && (await import("../../core/roll/window.ts")).describeWindow(window),
    Soak: args.soak > 0 && duration(args.soak),
    "A blocked node": args.on_blocked === "skip" ? "is passed over" : "stops the roll",
  };
  const settings = Object.entries(rows).flatMap(([label, text]) => (text ? [[label, text]] : []));
  const { planPage } = await import("../../report/plan-page.ts");
  return planPage(outline, spelledFor(inRole, run.plan.findings), Object.fromEntries(settings));
}
