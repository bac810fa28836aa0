import type { command as historyCommand } from "../../options/commands/history.ts";
import type { command as reportCommand } from "../../options/commands/report.ts";
import { hasStatus, InputError } from "../../core/errors.ts";
import type { Finding } from "../../core/findings/finding.ts";
import { didYouMean } from "../../core/nearest.ts";
import { storyOf, summaryOf } from "../../core/record/gather.ts";
import { reportOf, type RollReport } from "../../core/record/report.ts";
import type { RollSummary } from "../../core/record/story.ts";
import { tallyOf, verdictOf } from "../../core/record/words.ts";
import type { OpenState } from "../../core/roll/state.ts";
import { count } from "../../core/text.ts";
import type { ArgsOf } from "../../options/table.ts";
import type { Context } from "../../ports.ts";
import { readState } from "../roll/store.ts";
import type { Step } from "../shared/step.ts";
import { reportFrom } from "./archive.ts";
import { readinessIn, storyIn } from "./packing.ts";
import { notKept, readSlots, type Slot } from "./slots.ts";

const NO_ROLL = "no roll has been run";

/** A roll that can be reported. The latest is read from the nodes, which are ahead of its slot. */
interface Known {
  summary: RollSummary;
  map?: Slot["map"];
  latest?: OpenState;
}

async function knownRolls(
  context: Context,
  namespace: string,
): Promise<{ rolls: Known[]; findings: Finding[] }> {
  const findings: Finding[] = [];
  const [{ roll, ...state }, slots] = await Promise.all([
    readState(context, namespace),
    readSlots(context, namespace).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      findings.push(notKept(namespace, error));
      return [];
    }),
  ]);
  const kept = slots.flatMap(({ summary, map }) => (summary ? [{ summary, map }] : []));
  const own = kept.find(({ summary }) => summary.id === roll?.id);
  const latest = roll && { ...state, roll };
  const first = latest ? [{ summary: summaryOf(latest), map: own?.map, latest }] : [];
  return {
    rolls: [...first, ...kept.filter((one) => one !== own)],
    findings: [...findings, ...slots.flatMap(({ damage }) => damage ?? [])],
  };
}

export const history: Step<ArgsOf<typeof historyCommand.options>, { rolls: RollSummary[] }> = async (
  given,
  { namespace, timeout },
) => {
  const context = given.within(timeout);
  const { rolls, findings } = await knownRolls(context, namespace);
  const summaries = rolls.map(({ summary, latest, map }) =>
    latest ? summaryOf(latest, storyOf(latest, storyIn(map)).nodes) : summary,
  );
  const msg = rolls.length > 0 ? `${count(rolls.length, "roll is", "rolls are")} on record` : NO_ROLL;
  return { msg, findings, rolls: summaries };
};

export const report: Step<ArgsOf<typeof reportCommand.options>, Partial<RollReport>> = async (
  given,
  { name, namespace, timeout },
) => {
  const context = given.within(timeout);
  const { rolls, findings } = await knownRolls(context, namespace);
  const found = rolls.find(({ summary }) => name === undefined || [summary.name, summary.id].includes(name));
  if (!found && name === undefined) return { msg: NO_ROLL, findings, nodes: [] };
  if (!found) {
    const names = rolls.map(({ summary }) => summary.name ?? summary.id);
    const hint = didYouMean(name!, names) || `; ${findings[0]?.message ?? "slipway history lists the rolls"}`;
    throw new InputError(`no roll on record has the name or id "${name}"${hint}`);
  }
  const { summary, map, latest } = found;
  const record = latest
    ? reportFrom(latest, map)
    : reportOf(summary, storyIn(map) ?? { nodes: [], evictions: [] }, readinessIn(map));
  return { msg: `${verdictOf(record.roll)}: ${tallyOf(record)}`, findings, ...record };
};
