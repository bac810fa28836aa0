import { foreignCordon, isCordoned, isOurCordon, uncordonPatch } from "../../core/kube/cordon.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { refTo, type Node } from "../../core/kube/objects.ts";
import { holdingOf } from "../../core/roll/lock.ts";
import { isOut, isUnfinished, nodeRecordOf, putBackPatch, unfinished } from "../../core/roll/node-record.ts";
import { surgeOf } from "../../core/drain/surge.ts";
import { count, listed } from "../../core/text.ts";
import { schedulingLine } from "../drain/cordon.ts";
import { findSurges, undoSurges } from "../drain/undo-surge.ts";
import { announce } from "../shared/events.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import { update } from "../shared/update.ts";
import type { RollArgs } from "./args.ts";
import { newHolder, RollLock } from "./lock.ts";
import { ended, loadRoll, saveRoll } from "./store.ts";

const LOCK_SECONDS = 60;

/** `mayLift` says whether a cordon that slipway set outside a roll goes too. */
function releasePatch(node: Node, mayLift: boolean): object | undefined {
  const record = nodeRecordOf(node);
  if (record?.phase === "upgrading" && isCordoned(node)) return undefined;
  if (isUnfinished(record))
    return putBackPatch(node, { ...record, ownsCordon: record.ownsCordon || mayLift }, undefined);
  return mayLift && isOurCordon(node) ? uncordonPatch() : undefined;
}

function whyCordoned(node: Node): Finding {
  if (isOut(node))
    return unfinished(node, "warning", "run the playbook again, or check it by hand and uncordon it");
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
  const [roll, nodes, surged] = await Promise.all([
    loadRoll(context, args.namespace),
    context.read.list("Node"),
    findSurges(context),
  ]);
  // A surge that is still there shows that its node's drain never ended.
  const interrupted = new Set(surged.map((deployment) => surgeOf(deployment)?.node));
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
  const isRunning = roll?.state === "running";
  if (isRunning) await saveRoll(context, args.namespace, ended(roll, "aborted", context.clock.now()));

  const { stores } = context.write;
  const done = [
    isRunning ? `the roll ${roll.id} ${stores ? "is" : "would be"} aborted` : "no roll is unfinished",
    lifted.length > 0 &&
      `${stores ? "uncordoned" : "would uncordon"} ${listed(lifted.map(({ after }) => after.metadata.name))}`,
    surged.length > left.length &&
      `${stores ? "took" : "would take"} back ${count(surged.length - left.length, "surge")}`,
  ];
  return {
    msg: done.filter(Boolean).join("; "),
    findings: [
      ...left,
      ...changes
        .map(({ after }) => after)
        .filter(isCordoned)
        .map(whyCordoned),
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
  const lock = new RollLock(args.namespace, newHolder(), LOCK_SECONDS);
  const lease = await lock.read(context);
  const holding = holdingOf(lease, context.clock.now());
  await lock.acquire(context, lease, true);
  try {
    const { msg, findings, diff } = await undoAll(context, args);
    return {
      msg: holding
        ? `${msg}; ${context.write.stores ? "took" : "would take"} the lock from ${holding.holder}`
        : msg,
      findings: [...warnings, ...findings],
      diff,
    };
  } finally {
    await lock.release(context);
  }
}
