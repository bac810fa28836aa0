import { spelledFor } from "../../core/findings/finding.ts";
import { gateLines } from "../../core/gates/gate.ts";
import type { Plan } from "../../core/plan/plan.ts";
import { duration } from "../../core/record/time.ts";
import type { RollRecord, Stop } from "../../core/roll/roll-record.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { listed, printable } from "../../core/text.ts";
import { inRole } from "../../options/spelling.ts";
import type { Context } from "../../ports.ts";
import { outlineOf } from "../plan/outline.ts";
import type { Member } from "./hosts.ts";
import { windowOf } from "./pause.ts";
import type { RoleArgs, Told } from "./scene.ts";

/** The plan as the role shows it. */

const MOST_WAVES = 50;
const ADVICE =
  "These settings would let the roll go ahead. Read each line, and merge it with the settings that you have:";

/** `closed` is why a pause or the window would let no wave start now. */
export function presentPlan(
  plan: Plan,
  { firstWave = 0 }: RollRecord,
  closed?: Stop,
): Pick<Told, "lines" | "advice"> {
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
  plan: Plan,
  cluster: ClusterState,
  members: Member[],
  args: RoleArgs,
): Promise<string> {
  const source = { read_from: await context.server(), context: await context.contextName() };
  const outline = outlineOf(
    plan,
    cluster,
    members.map(({ node }) => node),
    { ...args, ...source },
  );
  const window = await windowOf(args);
  const of = (key: "tasks" | "hooks"): string =>
    [...new Set(args.hosts.flatMap((host) => host[key] ?? []))].join(", ");
  const rows = {
    ...{ Name: args.name, Tasks: of("tasks"), Hooks: of("hooks"), Selector: args.selector },
    Window: window && (await import("../../core/roll/window.ts")).describeWindow(window),
    Soak: args.soak > 0 && duration(args.soak),
    "A blocked node": args.on_blocked === "skip" ? "is passed over" : "stops the roll",
  };
  const settings = Object.fromEntries(
    Object.entries(rows).flatMap(([label, text]) => (text ? [[label, text]] : [])),
  );
  return (await import("../../report/plan-page.ts")).planPage(
    outline,
    spelledFor(inRole, plan.findings),
    settings,
  );
}
