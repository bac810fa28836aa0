import { asWarning, type Finding } from "../../core/findings/finding.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import type { RollReport } from "../../core/record/report.ts";
import { failureOf } from "../../core/record/words.ts";
import { withFailures, type Failure } from "../../core/roll/machine.ts";
import { notePatch } from "../../core/roll/moves.ts";
import { isOut } from "../../core/roll/node-record.ts";
import { stateUnder, type OpenState } from "../../core/roll/state.ts";
import { endOf, failureIn, inFull, lastLine, troubledBy, verdictOfRun } from "../../core/roll/verdict.ts";
import type { Context } from "../../ports.ts";
import { findSurges, undoSurges } from "../drain/undo-surge.ts";
import { archiveRoll } from "../record/archive.ts";
import { announce } from "../shared/events.ts";
import { recycleCheck } from "../storage/recycle-check.ts";
import { Scene, type RollStep } from "./scene.ts";
import { stopSteering } from "./steering.ts";
import { changeRoll, timeOf, type Change } from "./store.ts";

const RECLAIM_TIMEOUT = 30;

/** What a run leaves behind, however it ends: no taint, the roll's state, and its place in the history. */
export async function closeRun(
  context: Context,
  namespace: string,
  { all, roll: known }: Pick<OpenState, "all" | "roll">,
  change: Change,
): Promise<{ findings: Finding[]; report: RollReport }> {
  const untainted = await stopSteering(context, all);
  const roll = await changeRoll(context, namespace, known, change);
  const { findings, report } = await archiveRoll(context, namespace, stateUnder({ all }, roll));
  return { findings: [...untainted, ...findings], report };
}

/** For slipway status, and for the next run, which must know whose handlers are owed. */
async function noteFailure(scene: Scene, node: Node, trouble: Failure | undefined): Promise<Node> {
  if (!trouble) return node;
  const { did = [], error } = scene.hostOf(node) ?? {};
  const changes = did.includes("upgrade") && !error?.in_handler ? { handlersRan: true } : {};
  const failure = inFull(trouble);
  const noted = await scene.changeNode(node, (now) => notePatch(now, scene.run.roll, { failure }, changes));
  if (isOut(noted))
    await announce(scene.outer, noted, "UpgradeFailed", failureOf(nameOf(node), failure), "Warning");
  return noted;
}

/** Gives a failure if a volume has broken since the roll began. */
async function tidyUp(scene: Scene): Promise<Failure[]> {
  const { args, run, context } = scene;
  // A wave's drain sees only the surges of its own nodes, and a node may have been skipped with one.
  const surges = await undoSurges(context, await findSurges(context));
  const timeout = Math.min(RECLAIM_TIMEOUT, args.timeout || Infinity);
  const volumes = await recycleCheck(scene.outer, { timeout, known_broken: run.roll.brokenVolumes });
  scene.findings.push(...surges.map(asWarning), ...volumes.findings);
  const error = `a volume broke during the roll: ${volumes.msg}`;
  return scene.stops(volumes) ? [failureIn(undefined, "finish", error, volumes.findings)] : [];
}

/** Checks the nodes and volumes, and closes the roll unless it has nodes that are still to do. */
export const finish: RollStep = async (scene) => {
  const { args, run, told } = scene;
  const state = await scene.whole();
  let verdict = verdictOfRun(state, run);
  if (run.isRehearsal) return { outcome: { state: verdict.state, msg: verdict.msg } };
  if (verdict.state !== "failed") verdict = verdictOfRun(state, withFailures(run, await tidyUp(scene)));

  const troubled = troubledBy(verdict.failures, run);
  const all = await Promise.all(state.all.map((one) => noteFailure(scene, one, troubled.get(nameOf(one)))));
  const end = endOf(verdict, run, timeOf(scene.outer));
  const { findings, report } = await closeRun(scene.context, args.namespace, { ...state, all }, () => end);
  scene.findings.push(...verdict.findings, ...findings);
  told.page = args.report && (await import("../../report/record-page.ts")).recordPage(report);
  const outcome = { state: verdict.state, msg: lastLine(verdict, state, report.roll.seconds) };
  return { outcome, turn: { troubled: Object.fromEntries(troubled) } };
};
