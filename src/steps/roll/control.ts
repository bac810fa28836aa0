import { readSurge } from "../../core/drain/surge.ts";
import { Blocked, InputError } from "../../core/errors.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { NodeDirectory } from "../../core/kube/node-names.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { giveUpPatch, type Patch } from "../../core/roll/moves.ts";
import { isOut, nodeRecordOf } from "../../core/roll/node-record.ts";
import { isConcerned, type NodeState, type OpenState } from "../../core/roll/state.ts";
import { joined, listed } from "../../core/text.ts";
import type { RollArgs } from "../../options/commands/roll.ts";
import type { Context } from "../../ports.ts";
import { findSurges, undoSurges } from "../drain/undo-surge.ts";
import { announce } from "../shared/events.ts";
import type { Outcome } from "../shared/step.ts";
import { updateNode } from "../shared/update.ts";
import { whoAmI } from "./lock.ts";
import { adding, changeRoll, readState, timeOf } from "./store.ts";

/** An operator's orders to a roll. They need no lock: a run reads the record before each step. */

/** For what a command does, or in check mode would. */
export function is({ write }: Context, amount = 1): string {
  return write.stores ? (amount === 1 ? "is" : "are") : "would be";
}

async function unfinishedRoll(context: Context, { namespace }: RollArgs): Promise<OpenState> {
  const { roll, ...state } = await readState(context, namespace);
  if (roll?.state !== "running") throw new Blocked(`no roll is unfinished in the namespace ${namespace}`);
  return { ...state, roll };
}

export async function pause(context: Context, args: RollArgs): Promise<Outcome> {
  const { roll, lock } = await unfinishedRoll(context, args);
  const asked = { by: whoAmI(), at: timeOf(context) };
  await changeRoll(context, args.namespace, roll, (now) => ({ pause: now.pause ?? asked }));
  const when = lock ? ": its run ends after the wave that it is in" : "";
  const msg = `${titleOfRoll(roll)} ${is(context)} paused${when}. To go on, run slipway resume, and then the playbook again`;
  return { msg, findings: [] };
}

export async function resume(context: Context, args: RollArgs): Promise<Outcome> {
  const { roll, lock } = await unfinishedRoll(context, args);
  await changeRoll(context, args.namespace, roll, ({ stop }) => ({
    pause: undefined,
    stop: stop?.cause === "paused" ? undefined : stop,
  }));
  const news = `${titleOfRoll(roll)} ${roll.pause ? `${is(context)} no longer` : "is not"} paused`;
  return { msg: `${news}. ${lock ? "Its run goes on" : "To go on, run the playbook again"}`, findings: [] };
}

function nodesNamed({ nodes, all, roll }: OpenState, given: string[]): NodeState[] {
  if (given.length === 0) throw new InputError("name the node");
  const directory = new NodeDirectory(all);
  return given.map((name) => {
    const one = nodes.get(name) ?? nodes.get(nameOf(directory.require(name)))!;
    if (isConcerned(one)) return one;
    throw new InputError(`${one.name} is not a node of ${titleOfRoll(roll)}`);
  });
}

export async function unskip(context: Context, args: RollArgs): Promise<Outcome> {
  const state = await unfinishedRoll(context, args);
  const names = nodesNamed(state, args.nodes).map(({ name, phase }) => {
    if (phase === "skipped") return name;
    throw new InputError(`${name} is not skipped: it is ${phase}`);
  });
  await changeRoll(context, args.namespace, state.roll, ({ skipped, waves }) => ({
    skipped: skipped?.filter((name) => !names.includes(name)),
    waves: [...waves, ...names.filter((name) => !waves.flat().includes(name)).map((name) => [name])],
  }));
  const msg = `${listed(names)} ${is(context, names.length)} back in ${titleOfRoll(state.roll)}. To upgrade it, run the playbook again`;
  return { msg, findings: [] };
}

export async function skip(context: Context, args: RollArgs): Promise<Outcome> {
  const state = await unfinishedRoll(context, args);
  const { roll, lock } = state;
  const named = nodesNamed(state, args.nodes);
  const names = named.filter(({ phase }) => phase !== "done").map(({ name }) => name);
  await changeRoll(context, args.namespace, roll, (now) => ({
    ...adding("skipped", names)(now),
    blocked: now.blocked?.filter((name) => !names.includes(name)),
  }));
  const giveUp = (now: Node): Patch => (nodeRecordOf(now)?.roll === roll.id ? giveUpPatch(now) : undefined);
  const sentences = named.map(async ({ name, node, phase }) => {
    if (phase === "done") return `${name} is already done`;
    const sentence = `${name} ${is(context)} skipped`;
    if (!node) return sentence;
    const left = await updateNode(context, node, giveUp);
    await announce(context, left, "Skipped", `skipped in the roll ${roll.id} by ${whoAmI()}`);
    if (isOut(left)) return `${sentence}, and stays cordoned, as its upgrade began and was not verified`;
    return isCordoned(node) && !isCordoned(left) ? `${sentence}, and uncordoned` : sentence;
  });
  const next = `To go on, ${roll.pause ? "run slipway resume, and then" : "run"} the playbook again`;
  const msg = `${joined(await Promise.all(sentences))}. ${lock ? "The run goes on without it" : next}`;
  // A run takes back its own.
  const surged = (lock ? [] : await findSurges(context)).filter((one) =>
    names.includes(readSurge(one).record?.node ?? ""),
  );
  return { msg, findings: await undoSurges(context, surged) };
}
