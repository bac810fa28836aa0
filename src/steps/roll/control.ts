import { readSurge } from "../../core/drain/surge.ts";
import { Blocked, InputError } from "../../core/errors.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { NodeDirectory } from "../../core/kube/node-names.ts";
import { nameOf } from "../../core/kube/objects.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { giveUpPatch } from "../../core/roll/moves.ts";
import { isOut, nodeRecordOf } from "../../core/roll/node-record.ts";
import type { NodeState, OpenState } from "../../core/roll/state.ts";
import { listed } from "../../core/text.ts";
import type { RollArgs } from "../../options/commands/roll.ts";
import type { Context } from "../../ports.ts";
import { findSurges, undoSurges } from "../drain/undo-surge.ts";
import { announce } from "../shared/events.ts";
import type { Outcome } from "../shared/step.ts";
import { updateNode } from "../shared/update.ts";
import { whoAmI } from "./lock.ts";
import { adding, changeRoll, readState, timeOf } from "./store.ts";
import { is } from "./words.ts";

/** An operator's orders to a roll. They need no lock: a run reads the record before each step. */

async function unfinishedRoll(context: Context, { namespace }: RollArgs): Promise<OpenState> {
  const { roll, ...state } = await readState(context, namespace);
  if (roll?.state !== "running") throw new Blocked(`no roll is unfinished in the namespace ${namespace}`, []);
  return { ...state, roll };
}

export async function pause(context: Context, args: RollArgs): Promise<Outcome> {
  const { roll, lock } = await unfinishedRoll(context, args);
  await changeRoll(context, args.namespace, roll, (now) => ({
    pause: now.pause ?? { by: whoAmI(), at: timeOf(context) },
  }));
  const when = lock ? ": its run ends after the wave that it is in" : "";
  return {
    msg: `${titleOfRoll(roll)} ${is(context)} paused${when}. To go on, run slipway resume, and then the playbook again`,
    findings: [],
  };
}

export async function resume(context: Context, args: RollArgs): Promise<Outcome> {
  const { roll, lock } = await unfinishedRoll(context, args);
  await changeRoll(context, args.namespace, roll, ({ stop }) => ({
    pause: undefined,
    stop: stop?.cause === "paused" ? undefined : stop,
  }));
  const next = lock ? "Its run goes on" : "To go on, run the playbook again";
  return {
    msg: `${titleOfRoll(roll)} ${roll.pause ? `${is(context)} no longer` : "is not"} paused. ${next}`,
    findings: [],
  };
}

function nodesNamed({ nodes, all, roll }: OpenState, given: string[]): NodeState[] {
  if (given.length === 0) throw new InputError("name the node");
  const directory = new NodeDirectory(all);
  return given.map((name) => {
    const one = nodes.get(name) ?? nodes.get(nameOf(directory.require(name)))!;
    if (one.wave ?? (one.passedOver || (one.node && isOut(one.node)))) return one;
    throw new InputError(`${one.name} is not a node of ${titleOfRoll(roll)}`);
  });
}

async function takeBack(
  context: Context,
  args: RollArgs,
  { roll }: OpenState,
  nodes: NodeState[],
): Promise<Outcome> {
  const names = nodes.map(({ name }) => name);
  const other = nodes.find(({ phase }) => phase !== "skipped");
  if (other) throw new InputError(`${other.name} is not skipped: it is ${other.phase}`);
  await changeRoll(context, args.namespace, roll, ({ skipped, waves }) => ({
    skipped: skipped?.filter((name) => !names.includes(name)),
    waves: [...waves, ...names.filter((name) => !waves.flat().includes(name)).map((name) => [name])],
  }));
  const msg = `${listed(names)} ${is(context, names.length)} back in ${titleOfRoll(roll)}. To upgrade it, run the playbook again`;
  return { msg, findings: [] };
}

export async function skip(context: Context, args: RollArgs): Promise<Outcome> {
  const state = await unfinishedRoll(context, args);
  const { roll, lock } = state;
  const named = nodesNamed(state, args.nodes);
  if (args.undo) return takeBack(context, args, state, named);
  const names = named.filter(({ phase }) => phase !== "done").map(({ name }) => name);
  await changeRoll(context, args.namespace, roll, (now) => ({
    ...adding("skipped", names)(now),
    blocked: now.blocked?.filter((name) => !names.includes(name)),
  }));
  const sentences = named.map(async ({ name, node, phase }) => {
    if (phase === "done") return `${name} is already done`;
    const sentence = `${name} ${is(context)} skipped`;
    if (!node) return sentence;
    const after = await updateNode(context, node, (now) =>
      nodeRecordOf(now)?.roll === roll.id ? giveUpPatch(now) : undefined,
    );
    await announce(context, after, "Skipped", `skipped in the roll ${roll.id} by ${whoAmI()}`);
    if (isOut(after)) return `${sentence}, and stays cordoned, as its upgrade began and was not verified`;
    return isCordoned(node) && !isCordoned(after) ? `${sentence}, and uncordoned` : sentence;
  });
  const msg = (await Promise.all(sentences)).join("; ");
  // A run takes back its own.
  const surged = lock
    ? []
    : (await findSurges(context)).filter((one) => names.includes(readSurge(one).record?.node ?? ""));
  const next = `To go on, ${roll.pause ? "run slipway resume, and then" : "run"} the playbook again`;
  return {
    msg: `${msg}. ${lock ? "The run goes on without it" : next}`,
    findings: await undoSurges(context, surged),
  };
}
