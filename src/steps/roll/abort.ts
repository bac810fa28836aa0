import { readSurge } from "../../core/drain/surge.ts";
import { InputError } from "../../core/errors.ts";
import { nodeFinding, type Finding } from "../../core/findings/finding.ts";
import { foreignCordon, isCordoned, isOurCordon, uncordonPatch } from "../../core/kube/cordon.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { giveUpPatch, type Patch } from "../../core/roll/moves.ts";
import {
  byHand,
  isDamaged,
  isOut,
  stillBusy,
  unfinished,
  UPGRADE_ANNOTATION,
} from "../../core/roll/node-record.ts";
import { count, joined, listed } from "../../core/text.ts";
import type { RollArgs } from "../../options/commands/roll.ts";
import type { Context } from "../../ports.ts";
import { schedulingDiff } from "../drain/cordon.ts";
import { findSurges, undoSurges } from "../drain/undo-surge.ts";
import { announce } from "../shared/events.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import type { Outcome } from "../shared/step.ts";
import { update } from "../shared/update.ts";
import { is } from "./control.ts";
import { closeRun } from "./finish.ts";
import { newHolder, RollLock } from "./lock.ts";
import { stopSteering } from "./steering.ts";
import { readState, restoreRecords, timeOf } from "./store.ts";

const LOCK_SECONDS = 60;

/** `mayLift` says whether a cordon that slipway set outside the roll goes too. */
async function release(context: Context, node: Node, mayLift: boolean): Promise<Node> {
  const cleared = { metadata: { annotations: { [UPGRADE_ANNOTATION]: null } } };
  const clear = (now: Node): Patch => giveUpPatch(now) ?? (isDamaged(now) ? cleared : undefined);
  const lift = (now: Node): Patch =>
    mayLift && isOurCordon(now) && !isOut(now) ? uncordonPatch() : undefined;
  const given = (await update(context, "Node", node, clear)) ?? node;
  return (await update(context, "Node", given, lift)) ?? given;
}

function whyCordoned(node: Node): Finding {
  if (isOut(node)) return unfinished(node, "warning", `run the playbook again, or ${byHand(node)}`);
  if (!isOurCordon(node)) return foreignCordon(node, "info");
  const message = "the roll did not set its cordon: slipway cordon or drain did, and it stays";
  return nodeFinding("warning", "ForeignCordon", node, message, "uncordon it, or abort with --all");
}

async function undoAll(context: Context, { namespace, all: liftsAll }: RollArgs): Promise<Outcome> {
  const [state, surged] = await Promise.all([readState(context, namespace), findSurges(context)]);
  const { roll, all } = state;
  const isRunning = roll?.state === "running";
  await restoreRecords(context, state);
  // First, as a node's log goes with its record.
  const end = { state: "aborted", endedAt: timeOf(context), pause: undefined } as const;
  const closing = isRunning
    ? (await closeRun(context, namespace, { all, roll }, () => end)).findings
    : await stopSteering(context, all);

  // A surge that is still there shows that its node's drain never ended.
  const interrupted = new Set(surged.map((carrier) => readSurge(carrier).record?.node));
  const released = await Promise.all(
    all.map((node) => release(context, node, liftsAll || interrupted.has(nameOf(node)))),
  );
  const lifted = released.filter((node, index) => isCordoned(all[index]!) && !isCordoned(node));
  await Promise.all(lifted.map((node) => announce(context, node, "Uncordoned", "the roll was aborted")));
  const left = await undoSurges(context, surged);
  const undone = surged.length - left.length;
  const done = [
    isRunning ? `${titleOfRoll(roll)} ${is(context)} aborted` : "no roll is unfinished",
    lifted.length > 0 && `${listed(lifted.map(nameOf))} ${is(context, lifted.length)} uncordoned`,
    undone > 0 && `${count(undone, "surge")} ${is(context, undone)} taken back`,
  ];
  const cordons = released.filter(isCordoned).map(whyCordoned);
  const remaining = [...closing, ...left, ...cordons, ...all.flatMap(stillBusy)];
  const before = all.filter((_, index) => lifted.includes(released[index]!));
  return { msg: joined(done), findings: remaining, diff: schedulingDiff(before, lifted) };
}

/** Gives the roll up. It takes the lock from whoever has it, which stops a run that is still alive. */
export async function abort(context: Context, args: RollArgs): Promise<Outcome> {
  const { namespace } = args;
  const warnings = insistOn(context, await lacking(context, [{ verb: "patch", kind: "Node" }]));
  const { roll, lost, lease, lock: held, other } = await readState(context, namespace);
  const elsewhere = `no roll is unfinished in the namespace ${namespace}, but ${other?.message}: ${other?.remedy}`;
  if (other && (roll?.state !== "running" || lost.roll)) throw new InputError(elsewhere);
  const lock = new RollLock(namespace, newHolder(), LOCK_SECONDS);
  await lock.acquire(context, lease, true);
  const { msg, findings, diff } = await undoAll(context, args).finally(() => lock.release(context));
  const taken = held && `the lock ${is(context)} taken from ${held.holder}`;
  return { msg: joined([msg, taken]), findings: [...warnings, ...findings], diff };
}
