import { foreignCordon, isCordoned, isOurCordon, uncordonPatch } from "../../core/kube/cordon.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { refTo, type Node } from "../../core/kube/objects.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { holdingOf, ROLL_NAME } from "../../core/roll/lock.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { InputError } from "../../core/errors.ts";
import { OptionalReads } from "../shared/optional.ts";
import {
  busyNode,
  isOut,
  isUnfinished,
  mayBeBusy,
  nodeRecordOf,
  putBackPatch,
  unfinished,
} from "../../core/roll/node-record.ts";
import { readSurge } from "../../core/drain/surge.ts";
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
import { closeRun } from "./finish.ts";
import { stopSteering } from "./steering.ts";
import { loadRoll, timeOf } from "./store.ts";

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

/** The unfinished rolls whose records are in other namespaces. Each has a Lease, which an account may list. */
async function rollsElsewhere(
  context: Context,
  own: string,
): Promise<{ namespace: string; roll: RollRecord }[]> {
  const optional = new OptionalReads();
  const query = { fieldSelector: `metadata.name=${ROLL_NAME}` };
  const leases = (await optional.attempt("Lease", "", () => context.read.list("Lease", query))) ?? [];
  const others = leases
    .flatMap(({ metadata }) => metadata.namespace ?? [])
    .filter((namespace) => namespace !== own);
  const found = others.map(async (namespace) => {
    const roll = await optional.attempt("ConfigMap", "", () => loadRoll(context, namespace));
    return roll?.state === "running" ? [{ namespace, roll }] : [];
  });
  return (await Promise.all(found)).flat();
}

/** `foreign` are the nodes of other rolls, which stay as they are. */
async function undoAll(context: Context, args: RollArgs, foreign: ReadonlySet<string>): Promise<Outcome> {
  const [roll, all, surges] = await Promise.all([
    loadRoll(context, args.namespace),
    context.read.list("Node"),
    findSurges(context),
  ]);
  const nodes = all.filter(({ metadata }) => !foreign.has(metadata.name));
  const surged = surges.filter((deployment) => !foreign.has(readSurge(deployment).record?.node ?? ""));
  const isRunning = roll?.state === "running";
  // First, as a node's log goes with its record.
  const { findings: closing } = isRunning
    ? await closeRun(context, args, roll.id, { state: "aborted", endedAt: timeOf(context), pause: undefined })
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

  const { stores } = context.write;
  const done = [
    isRunning ? `${titleOfRoll(roll)} ${stores ? "is" : "would be"} aborted` : "no roll is unfinished",
    lifted.length > 0 &&
      `${stores ? "uncordoned" : "would uncordon"} ${listed(lifted.map(({ after }) => after.metadata.name))}`,
    surged.length > left.length &&
      `${stores ? "took" : "would take"} back ${count(surged.length - left.length, "surge")}`,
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
  const [own, elsewhere] = await Promise.all([
    loadRoll(context, args.namespace),
    rollsElsewhere(context, args.namespace),
  ]);
  const [other] = elsewhere;
  if (other && own?.state !== "running")
    throw new InputError(
      `no roll is unfinished in the namespace ${args.namespace}, but ${titleOfRoll(other.roll)} is in ${other.namespace}: to give that up, abort with the namespace ${other.namespace}`,
    );
  const ours = new Set(own?.waves.flat());
  const foreign = new Set(
    elsewhere.flatMap(({ roll }) => roll.waves.flat()).filter((name) => !ours.has(name)),
  );
  const lock = new RollLock(args.namespace, newHolder(), LOCK_SECONDS);
  const lease = await lock.read(context);
  const holding = holdingOf(lease, context.clock.now());
  await lock.acquire(context, lease, true);
  try {
    const { msg, findings, diff } = await undoAll(context, args, foreign);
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
