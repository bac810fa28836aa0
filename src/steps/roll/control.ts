import { readSurge } from "../../core/drain/surge.ts";
import { Blocked, InputError } from "../../core/errors.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { NodeDirectory } from "../../core/kube/node-names.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { holdingOf, ROLL_NAME } from "../../core/roll/lock.ts";
import { isOut, phaseIn, putBackUntouchedPatch } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { Context } from "../../ports.ts";
import { findSurges, undoSurges } from "../drain/undo-surge.ts";
import { announce } from "../shared/events.ts";
import type { Outcome } from "../shared/step.ts";
import { updateNode } from "../shared/update.ts";
import type { RollArgs } from "./args.ts";
import { whoAmI } from "./lock.ts";
import { nameOf } from "./members.ts";
import { adding, changeRoll, loadRoll, timeOf } from "./store.ts";

/** An operator's orders to a roll. They need no lock: a run reads them from the record before each step. */

async function unfinishedRoll(
  context: Context,
  { namespace }: RollArgs,
): Promise<RollRecord & { isAtWork: boolean }> {
  const [roll, lease] = await Promise.all([
    loadRoll(context, namespace),
    context.read.get("Lease", { namespace, name: ROLL_NAME }),
  ]);
  if (roll?.state !== "running") throw new Blocked(`no roll is unfinished in the namespace ${namespace}`, []);
  return { ...roll, isAtWork: holdingOf(lease, context.clock.now()) !== undefined };
}

const is = ({ write }: Context): string => (write.stores ? "is" : "would be");

export async function pause(context: Context, args: RollArgs): Promise<Outcome> {
  const roll = await unfinishedRoll(context, args);
  await changeRoll(context, args.namespace, roll.id, (now) => ({
    pause: now.pause ?? { by: whoAmI(), at: timeOf(context) },
  }));
  const when = roll.isAtWork ? ": its run ends after the wave that it is in" : "";
  return {
    msg: `${titleOfRoll(roll)} ${is(context)} paused${when}. To go on, run slipway resume, and then the playbook again`,
    findings: [],
  };
}

export async function resume(context: Context, args: RollArgs): Promise<Outcome> {
  const roll = await unfinishedRoll(context, args);
  // A run that has seen the pause is ending, and needs to know why.
  await changeRoll(context, args.namespace, roll.id, ({ stop }) => ({
    pause: undefined,
    stop: stop?.cause === "paused" && !roll.isAtWork ? undefined : stop,
  }));
  const next = roll.isAtWork ? "Its run goes on" : "To go on, run the playbook again";
  return {
    msg: `${titleOfRoll(roll)} ${roll.pause ? `${is(context)} no longer` : "is not"} paused. ${next}`,
    findings: [],
  };
}

export async function skip(context: Context, args: RollArgs): Promise<Outcome> {
  if (args.nodes.length === 0) throw new InputError("name the node to skip");
  const [roll, all] = await Promise.all([unfinishedRoll(context, args), context.read.list("Node")]);
  const members = new Set([...roll.waves.flat(), ...(roll.blocked ?? []), ...(roll.skipped ?? [])]);
  const directory = new NodeDirectory(all);
  const names = args.nodes.map((given) => (members.has(given) ? given : nameOf(directory.require(given))));
  const nodes = all.filter((node) => names.includes(nameOf(node)));
  const stranger = nodes.find((node) => !members.has(nameOf(node)) && !isOut(node));
  if (stranger) throw new InputError(`${nameOf(stranger)} is not a node of ${titleOfRoll(roll)}`);

  await changeRoll(context, args.namespace, roll.id, (now) => ({
    ...adding("skipped", names)(now),
    blocked: now.blocked?.filter((name) => !names.includes(name)),
  }));
  const fates = new Map<string, string>();
  for (const node of nodes) {
    const after = await updateNode(context, node, (now) =>
      phaseIn(roll.id, now) ? putBackUntouchedPatch(now) : undefined,
    );
    await announce(context, after, "Skipped", `skipped in the roll ${roll.id} by ${whoAmI()}`);
    if (isOut(after))
      fates.set(nameOf(node), ", and stays cordoned, as its upgrade began and was not verified");
    else if (isCordoned(node) && !isCordoned(after)) fates.set(nameOf(node), ", and uncordoned");
  }
  // A run takes back its own.
  const surged = roll.isAtWork
    ? []
    : (await findSurges(context)).filter((one) => names.includes(readSurge(one).record?.node ?? ""));
  const done = new Set(nodes.filter((node) => phaseIn(roll.id, node) === "done").map(nameOf));
  const sentences = names.map((name) =>
    done.has(name) ? `${name} is already done` : `${name} ${is(context)} skipped${fates.get(name) ?? ""}`,
  );
  const next = `To go on, ${roll.pause ? "run slipway resume, and then" : "run"} the playbook again`;
  return {
    msg: `${sentences.join("; ")}. ${roll.isAtWork ? "The run goes on without it" : next}`,
    findings: await undoSurges(context, surged),
  };
}
