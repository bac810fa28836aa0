import type { Finding } from "../../core/findings/finding.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import type { RollReport } from "../../core/record/report.ts";
import { duration } from "../../core/record/time.ts";
import { failureOf } from "../../core/record/words.ts";
import { withFailures, type Failure, type Run, type Turn } from "../../core/roll/machine.ts";
import { isOut } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { stateUnder } from "../../core/roll/state.ts";
import {
  doneSentence,
  failureIn,
  inFull,
  stopSentence,
  verdictOfRun,
  type Verdict,
} from "../../core/roll/verdict.ts";
import type { Context } from "../../ports.ts";
import { findSurges, undoSurges } from "../drain/undo-surge.ts";
import { archiveRoll } from "../record/archive.ts";
import { announce } from "../shared/events.ts";
import { recycleCheck } from "../storage/recycle-check.ts";
import { hostOf, noteOn, NOTHING, stops, type RollStep, type Scene } from "./scene.ts";
import { stopSteering } from "./steering.ts";
import { changeRoll, readNodes, readStateOf, timeOf } from "./store.ts";

const RECLAIM_TIMEOUT = 30;

/** What a run leaves behind, however it ends: no taint, the roll's state, and its place in the history. */
export async function closeRun(
  context: Context,
  namespace: string,
  known: RollRecord,
  change: (roll: RollRecord) => Partial<RollRecord>,
): Promise<{ findings: Finding[]; report: RollReport }> {
  const all = await readNodes(context);
  const untainted = await stopSteering(context, all);
  const roll = await changeRoll(context, namespace, known, change);
  const archived = await archiveRoll(context, namespace, stateUnder({ all }, roll));
  return { ...archived, findings: [...untainted, ...archived.findings] };
}

/** By node: its own failure, or else one that is the whole wave's. */
function troubledBy(failures: Failure[], { turn, ahead, roll }: Run): Turn["troubled"] {
  const general = failures.find(({ node }) => node === undefined);
  const whole = turn.wave.length > 0 ? turn.wave : ahead.slice(0, 1);
  const ofWave =
    general && general.task !== "finish" ? whole.filter((name) => !roll.blocked?.includes(name)) : [];
  return Object.fromEntries([
    ...ofWave.map((name) => [name, general!] as const),
    ...failures.flatMap((one) => (one.node ? [[one.node, one] as const] : [])),
  ]);
}

/** For slipway status, and for the next run, which must know whose handlers are owed. */
async function noteFailure(
  context: Context,
  { args, run }: Scene,
  node: Node,
  trouble: Omit<Failure, "node">,
): Promise<void> {
  const { did = [], error } = hostOf(args, node) ?? {};
  const changes = did.includes("upgrade") && !error?.in_handler ? { handlersRan: true } : {};
  const failure = inFull(trouble);
  const after = await noteOn(context, node, run.roll.id, { failure }, changes);
  if (isOut(after))
    await announce(context, after, "UpgradeFailed", failureOf(nameOf(node), failure), "Warning");
}

function waysOn(failures: Failure[]): string {
  const failed = failures.flatMap(({ node }) => node ?? []).slice(0, 20);
  return [
    "To go on, fix the cause and run the same playbook again: it skips the nodes that are done",
    `To go on without a node, first run slipway skip ${failed.join(" ") || "NODE"}`,
    "To give up, run slipway abort",
  ].join(". ");
}

function endOf({ state, msg, failures }: Verdict, { pause }: Run, at: string): Partial<RollRecord> {
  if (state === "finished") return { state, endedAt: at, pause: undefined };
  if (state !== "failed") return { stop: pause ?? { cause: "paused", at, msg } };
  return {
    stop: { cause: "failed", at, msg: stopSentence(failures.map((one) => ({ ...one, ...inFull(one) }))) },
  };
}

/** Checks the nodes and volumes, and closes the roll unless it has nodes that are still to do. */
export const finish: RollStep = async (outer, scene) => {
  const { args, run } = scene;
  const state = await readStateOf(outer.within(args.timeout), scene.state.roll);
  let verdict = verdictOfRun(state, run);
  if (run.isRehearsal) return { ...NOTHING, outcome: { state: verdict.state, msg: verdict.msg } };
  if (verdict.state !== "failed") {
    const tidying = outer.within(args.timeout);
    // A wave's drain sees only the surges of its own nodes, and a node may have been skipped with one.
    const surges = await undoSurges(tidying, await findSurges(tidying));
    const timeout = Math.min(RECLAIM_TIMEOUT, args.timeout || Infinity);
    const volumes = await recycleCheck(outer, {
      timeout,
      known_broken: state.roll.brokenVolumes,
      fail_on: "error",
    });
    const broke = failureIn(
      undefined,
      "finish",
      `a volume broke during the roll: ${volumes.msg}`,
      volumes.findings,
    );
    if (stops(volumes, args)) verdict = verdictOfRun(state, withFailures(run, [broke]));
    verdict.findings.push(
      ...surges.map((one): Finding => ({ ...one, severity: "warning" })),
      ...volumes.findings,
    );
  }

  const context = outer.within(args.timeout);
  const troubled = troubledBy(verdict.failures, run);
  await Promise.all(
    state.all.flatMap((node) =>
      nameOf(node) in troubled ? [noteFailure(context, scene, node, troubled[nameOf(node)]!)] : [],
    ),
  );
  const { findings, report } = await closeRun(context, args.namespace, state.roll, () =>
    endOf(verdict, run, timeOf(context)),
  );
  const tally = `${doneSentence(state)}, in ${duration(Math.round(report.roll.seconds))}`;
  const msg =
    verdict.state === "failed"
      ? `${verdict.msg}. ${waysOn(verdict.failures)}. ${tally}`
      : `${verdict.msg}: ${tally}`;
  return {
    msg: "",
    findings: [...verdict.findings, ...findings],
    page: args.report && (await import("../../report/record-page.ts")).recordPage(report),
    outcome: { state: verdict.state, msg },
    turn: { troubled },
  };
};
