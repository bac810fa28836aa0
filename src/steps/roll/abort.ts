import { readSurge } from "../../core/drain/surge.ts";
import { InputError } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { foreignCordon, isCordoned, isOurCordon, uncordonPatch } from "../../core/kube/cordon.ts";
import { nameOf, refTo, type Node } from "../../core/kube/objects.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { holdingOf } from "../../core/roll/lock.ts";
import { giveUpPatch, putBackPatch } from "../../core/roll/moves.ts";
import {
  busyNode,
  isDamaged,
  isOut,
  mayBeBusy,
  nodeRecordOf,
  unfinished,
  UPGRADE_ANNOTATION,
} from "../../core/roll/node-record.ts";
import { count, listed } from "../../core/text.ts";
import type { RollArgs } from "../../options/commands/roll.ts";
import type { Context } from "../../ports.ts";
import { schedulingLine } from "../drain/cordon.ts";
import { findSurges, undoSurges } from "../drain/undo-surge.ts";
import { announce } from "../shared/events.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import type { Outcome } from "../shared/step.ts";
import { update } from "../shared/update.ts";
import { closeRun } from "./finish.ts";
import { newHolder, RollLock } from "./lock.ts";
import { stopSteering } from "./steering.ts";
import { readNodes, readState, readStored, restoreRecords, rollElsewhere, timeOf } from "./store.ts";
import { is } from "./words.ts";

const LOCK_SECONDS = 60;

/** `mayLift` says whether a cordon that slipway set outside a roll goes too. */
function releasePatch(node: Node, mayLift: boolean): object | undefined {
  const record = nodeRecordOf(node);
  if (!mayLift || !isOurCordon(node) || record?.phase === "upgrading")
    return giveUpPatch(node) ?? undamagedPatch(node);
  return record?.phase === "cordoned"
    ? putBackPatch(node, { ...record, ownsCordon: true }, undefined)
    : uncordonPatch();
}

function undamagedPatch(node: Node): object | undefined {
  return isDamaged(node) ? { metadata: { annotations: { [UPGRADE_ANNOTATION]: null } } } : undefined;
}

function whyCordoned(node: Node): Finding {
  if (isOut(node))
    return unfinished(
      node,
      "warning",
      `run the playbook again, or check it by hand and run slipway uncordon ${node.metadata.name}`,
    );
  if (!isOurCordon(node)) return foreignCordon(node, "info");
  const message = "the roll did not set its cordon: slipway cordon or drain did, and it stays";
  return finding(
    "warning",
    "ForeignCordon",
    refTo("Node", node),
    message,
    "uncordon it, or abort with --all",
  );
}

async function undoAll(context: Context, args: RollArgs): Promise<Outcome> {
  const [state, surged] = await Promise.all([readState(context, args.namespace), findSurges(context)]);
  const { roll, all: nodes } = state;
  const isRunning = roll?.state === "running";
  await restoreRecords(context, state);
  // First, as a node's log goes with its record.
  const { findings: closing } = isRunning
    ? await closeRun(context, args.namespace, roll, () => ({
        state: "aborted",
        endedAt: timeOf(context),
        pause: undefined,
      }))
    : { findings: await stopSteering(context, nodes) };

  // A surge that is still there shows that its node's drain never ended.
  const interrupted = new Set(surged.map((deployment) => readSurge(deployment).record?.node));
  const changes = await Promise.all(
    nodes.map(async (before) => {
      const mayLift = args.all || interrupted.has(before.metadata.name);
      return {
        before,
        after: (await update(context, "Node", before, (now) => releasePatch(now, mayLift))) ?? before,
      };
    }),
  );
  const lifted = changes.filter(({ before, after }) => isCordoned(before) && !isCordoned(after));
  await Promise.all(
    lifted.map(({ after }) => announce(context, after, "Uncordoned", "the roll was aborted")),
  );
  const left = await undoSurges(context, surged);

  const done = [
    isRunning ? `${titleOfRoll(roll)} ${is(context)} aborted` : "no roll is unfinished",
    lifted.length > 0 &&
      `${listed(lifted.map(({ after }) => nameOf(after)))} ${is(context, lifted.length)} uncordoned`,
    surged.length > left.length &&
      `${count(surged.length - left.length, "surge")} ${is(context, surged.length - left.length)} taken back`,
  ];
  return {
    msg: done.filter(Boolean).join("; "),
    findings: [
      ...closing,
      ...left,
      ...changes
        .map(({ after }) => after)
        .filter(isCordoned)
        .map(whyCordoned),
      ...nodes.filter(mayBeBusy).map(busyNode),
    ],
    diff: {
      before: lifted.map(({ before }) => schedulingLine(before)).join(""),
      after: lifted.map(({ after }) => schedulingLine(after)).join(""),
    },
  };
}

/** Gives the roll up. It takes the lock from whoever has it, which stops a run that is still alive. */
export async function abort(context: Context, args: RollArgs): Promise<Outcome> {
  const warnings = insistOn(context, await lacking(context, [{ verb: "patch", kind: "Node" }]));
  const [stored, nodes] = await Promise.all([readStored(context, args.namespace), readNodes(context)]);
  const other = await rollElsewhere(context, nodes, args.namespace);
  if (other && stored.roll?.state !== "running")
    throw new InputError(
      `no roll is unfinished in the namespace ${args.namespace}, but ${other.message}: ${other.remedy}`,
    );
  const lock = new RollLock(args.namespace, newHolder(), LOCK_SECONDS);
  const holding = holdingOf(stored.lease, context.clock.now());
  await lock.acquire(context, stored.lease, true);
  try {
    const { msg, findings, diff } = await undoAll(context, args);
    return {
      msg: holding ? `${msg}; the lock ${is(context)} taken from ${holding.holder}` : msg,
      findings: [...warnings, ...findings],
      diff,
    };
  } finally {
    await lock.release(context);
  }
}
