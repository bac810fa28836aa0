import { isError, type Finding } from "../../core/findings/finding.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { isDone, leftToRun, passedOver } from "../../core/roll/agenda.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { isOut, phaseIn, skippedNode, unfinished } from "../../core/roll/node-record.ts";
import { brokenByRoll, downElsewhere } from "../../core/roll/outage.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { stepError, stopSentence, type StepError } from "../../core/roll/step-error.ts";
import { count, listed } from "../../core/text.ts";
import type { Context } from "../../ports.ts";
import { archiveRoll } from "../record/archive.ts";
import type { Outcome } from "../shared/step.ts";
import { recycleCheck } from "../storage/recycle-check.ts";
import { stops, type Answer, type RollArgs, type RunArgs, type RunStep } from "./args.ts";
import { nameOf, noteOn } from "./members.ts";
import { stopSteering } from "./steering.ts";
import { changeRoll, timeOf } from "./store.ts";

const RECLAIM_TIMEOUT = 30;

/** What a run leaves behind, however it ends: no taint, the roll's state, and its place in the history. */
export async function closeRun(
  context: Context,
  { namespace, report }: RollArgs,
  id: string,
  change: Partial<RollRecord>,
): Promise<Pick<Answer, "findings" | "page">> {
  const nodes = await context.read.list("Node");
  const untainted = await stopSteering(context, nodes);
  const roll = await changeRoll(context, namespace, id, () => change);
  const archived = await archiveRoll(context, { namespace, roll, nodes });
  const page = report && (await import("../../report/record-page.ts")).recordPage(archived.report);
  return { findings: [...untainted, ...archived.findings], page };
}

export function failedWith(context: Context, msg: string): Partial<RollRecord> {
  return { stop: { cause: "failed", at: timeOf(context), msg } };
}

export function blockedSentence(blocked: string[]): string {
  return `${listed(blocked, 20)} ${blocked.length === 1 ? "is" : "are"} blocked, and passed over`;
}

/** Judges the run from the cluster, and not from what ran. */
async function judge(
  outer: Context,
  args: RunArgs,
  roll: RollRecord,
): Promise<Outcome & Required<Pick<Answer, "state">>> {
  const nodes = await outer.within(args.timeout).read.list("Node");
  const byName = new Map(nodes.map((node) => [nameOf(node), node]));
  const skipped = (roll.skipped ?? []).filter(
    (name) => !byName.has(name) || phaseIn(roll.id, byName.get(name)!) !== "done",
  );
  const remarks = [
    ...downElsewhere(nodes, roll),
    ...skipped.map((name) => skippedNode(name, byName.get(name))),
  ];
  const failure = (msg: string, findings: Finding[]): Outcome & { state: "failed" } => ({
    msg,
    findings: [...findings, ...remarks],
    state: "failed",
  });

  const broken = brokenByRoll(nodes, roll);
  if (broken.length > 0)
    return failure(
      `${listed(
        broken.map(({ object }) => object.name),
        20,
      )} went down after the upgrade`,
      broken,
    );
  const left = leftToRun(roll, nodes);
  if (left.length > 0 && !roll.stop) {
    const begun = left.flatMap((name) => byName.get(name) ?? []).filter(isOut);
    return failure(
      `the run ended before it had done ${listed(left)}`,
      begun.map((node) => unfinished(node, "error", "")),
    );
  }

  const timeout = Math.min(RECLAIM_TIMEOUT, args.timeout || Infinity);
  const volumes = await recycleCheck(outer, { timeout, known_broken: roll.brokenVolumes, fail_on: "error" });
  if (stops(volumes, args))
    return failure(`a volume broke during the roll: ${volumes.msg}`, volumes.findings);
  if (roll.blocked?.length) return failure(blockedSentence(roll.blocked), volumes.findings);

  const findings = [...volumes.findings, ...remarks];
  if (roll.stop)
    return {
      msg: `${count(left.length, "node is", "nodes are")} still to do: ${roll.stop.msg}`,
      findings,
      state: "paused",
    };
  const past = passedOver(roll);
  const rolled = roll.waves
    .flat()
    .filter((name) => !past.has(name))
    .flatMap((name) => byName.get(name) ?? []);
  const others = listed(rolled.filter((node) => !isDone(node, roll.id, roll.target)).map(nameOf));
  if (others)
    return {
      msg: `this run's nodes are done; ${titleOfRoll(roll)} stays open for ${others}`,
      findings,
      state: "open",
    };
  const parts = [
    `${titleOfRoll(roll)} has finished: ${count(rolled.length, "node")}`,
    skipped.length > 0 && `skipped: ${listed(skipped)}`,
    rolled.some(isCordoned) &&
      `still cordoned, and not by the roll: ${listed(rolled.filter(isCordoned).map(nameOf))}`,
    volumes.msg,
  ];
  return { msg: parts.filter(Boolean).join("; "), findings, state: "finished" };
}

/** Notes each failure on its node, for slipway status. An error of no node in particular is one of the whole wave. */
async function noteFailures(
  context: Context,
  args: RunArgs,
  roll: RollRecord,
  errors: StepError[],
): Promise<Answer["troubled"]> {
  const general = errors.find(({ node }) => node === undefined);
  const whole = args.nodes.length > 0 ? args.nodes : roll.waves.slice(roll.firstWave).flat().slice(0, 1);
  const troubled = new Map([
    ...(general ? whole.map((name) => [name, general] as const) : []),
    ...errors.flatMap((one) => (one.node ? [[one.node, one] as const] : [])),
  ]);
  const notes = [...troubled].map(async ([name, { task, error }]) => {
    const node = await context.read.get("Node", { name });
    if (node && phaseIn(roll.id, node) !== "done")
      await noteOn(context, node, roll.id, { failure: { task, error } });
    return [name, { task, error, state: "failed" }] as const;
  });
  return Object.fromEntries(await Promise.all(notes));
}

/** Ends a run that has errors. */
async function failRun(outer: Context, args: RunArgs, roll: RollRecord, msg: string): Promise<Answer> {
  const context = outer.within(args.timeout);
  const troubled = await noteFailures(context, args, roll, args.errors);
  const closed = await closeRun(context, args, roll.id, failedWith(context, msg));
  return { msg: "", ...closed, troubled, state: "failed" };
}

/** Checks the nodes and volumes, and closes the roll unless it has nodes that are still to do. */
export const finishRun: RunStep = async (outer, args, roll) => {
  if (args.errors.length > 0) {
    const ended = await failRun(outer, args, roll, stopSentence(args.errors));
    const broken = brokenByRoll(await outer.within(args.timeout).read.list("Node"), roll);
    return { ...ended, findings: [...broken, ...ended.findings] };
  }
  const { state, ...outcome } = await judge(outer, args, roll);
  if (state === "failed") {
    const down = outcome.findings.filter((one) => one.code === "NodeNotReady" && isError(one));
    const errors = down.map(({ object, message }) => stepError(object.name, "finish", message));
    if (down.length === 0) errors.push(stepError(undefined, "finish", outcome.msg));
    const ended = await failRun(outer, { ...args, errors }, roll, outcome.msg);
    // A node that was passed over has had its on_failure hooks.
    const troubled = roll.blocked?.length && down.length === 0 ? {} : ended.troubled;
    return {
      ...ended,
      troubled,
      msg: outcome.msg,
      findings: [...outcome.findings, ...ended.findings],
      errors,
    };
  }
  const context = outer.within(args.timeout);
  const change = state === "finished" ? { state, endedAt: timeOf(context), pause: undefined } : {};
  const { findings, page } = await closeRun(context, args, roll.id, change);
  return { msg: outcome.msg, findings: [...outcome.findings, ...findings], state, page };
};
