import { Blocked, InputError } from "../../core/errors.ts";
import { outcomeOfError } from "../../core/findings/of-error.ts";
import { isAccepted, type Finding } from "../../core/findings/finding.ts";
import { nodeGone } from "../../core/kube/cordon.ts";
import type { Node } from "../../core/kube/objects.ts";
import { passedOver } from "../../core/roll/agenda.ts";
import type { LogEntry } from "../../core/roll/node-log.ts";
import {
  amended,
  nodeRecordOf,
  recordPatch,
  type NodeRecord,
  type Phase,
} from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { stepError, withoutFailed } from "../../core/roll/step-error.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import { goneError, updateNode } from "../shared/update.ts";
import { acceptedBy, type Answer, type RunArgs } from "./args.ts";
import { adding, changeRoll } from "./store.ts";

/** The nodes of a wave, and their records. */

export const nameOf = ({ metadata }: Node): string => metadata.name;

export async function getNode({ read }: Context, name: string): Promise<Node> {
  const node = await read.get("Node", { name });
  if (!node) throw goneError(name);
  return node;
}

export interface Members {
  nodes: Node[];
  /** What to answer for those that have left the cluster, or were skipped. */
  gone: Answer;
}

/** Those of these nodes that the roll has not gone past. One that has left the cluster is an error, unless accepted. */
export async function membersAmong(
  context: Context,
  args: RunArgs,
  roll: RollRecord,
  names: string[],
): Promise<Members> {
  if (args.nodes.length === 0 && !args.in_role) throw new InputError(`the step ${args.step} needs nodes`);
  const past = passedOver(roll);
  const wanted = names.filter((name) => !past.has(name));
  const found = await Promise.all(wanted.map((name) => context.read.get("Node", { name })));
  const findings = wanted.filter((_, index) => !found[index]).map((name) => nodeGone(name));
  const isAdmitted = (one: Finding): boolean => isAccepted(one, acceptedBy(args));
  const admitted = findings.filter(isAdmitted).map(({ object }) => object.name);
  if (admitted.length > 0) await changeRoll(context, args.namespace, roll.id, adding("gone", admitted));
  // What a before_drain hook did must be undone for a node that is skipped after its cordon.
  const skipped = args.step === "cordon" ? [] : names.filter((name) => roll.skipped?.includes(name));
  const trouble = { task: "slipway skip", error: "it was skipped", state: "failed" } as const;
  return {
    nodes: found.filter((node) => node !== undefined),
    gone: {
      msg: findings.map(({ object }) => `${object.name} has gone`).join("; "),
      findings,
      troubled: Object.fromEntries(skipped.map((name) => [name, trouble])),
      errors: findings
        .filter((one) => !isAdmitted(one))
        .map((one) => stepError(one.object.name, args.step, one.message)),
    },
  };
}

/** The members on which nothing has failed so far. */
export function membersLeft(context: Context, args: RunArgs, roll: RollRecord): Promise<Members> {
  return membersAmong(context, args, roll, withoutFailed(args.nodes, args.errors));
}

/** One node's part of a step. Its failure is an error of that node, and leaves the others to go on. */
export async function onNode(node: Node, task: string, work: () => Promise<Answer>): Promise<Answer> {
  const { failed, ...answer }: Answer = await work().catch((error: unknown): Outcome =>
    outcomeOfError(error),
  );
  return failed
    ? { ...answer, errors: [stepError(nameOf(node), task, answer.msg, answer.findings)] }
    : answer;
}

/** Several answers as one. A later one's value replaces an earlier one's, and their lists add up. */
export function joined(answers: Answer[]): Answer {
  const all = <T>(pick: (answer: Answer) => T[] | undefined): T[] =>
    answers.flatMap((answer) => pick(answer) ?? []);
  const diffs = all(({ diff }) => diff && [diff]);
  const held = all((answer) => Object.entries(answer.held ?? {}));
  return {
    ...Object.assign({}, ...answers),
    msg: all(({ msg }) => (msg ? [msg] : [])).join("; "),
    findings: all(({ findings }) => findings),
    errors: all(({ errors }) => errors),
    passed: all(({ passed }) => passed),
    permitted: all(({ permitted }) => permitted),
    interrupted: all(({ interrupted }) => interrupted),
    held: held.length > 0 ? Object.fromEntries(held) : undefined,
    troubled: Object.fromEntries(all(({ troubled }) => Object.entries(troubled ?? {}))),
    diff: diffs[0] && {
      before: diffs.map(({ before }) => before).join(""),
      after: diffs.map(({ after }) => after).join(""),
    },
  };
}

/** The node's record, which must be this roll's and in one of these phases. */
export function recordIn(node: Node, { run, step }: RunArgs, ...phases: Phase[]): NodeRecord {
  const { name } = node.metadata;
  const record = nodeRecordOf(node);
  if (record?.roll !== run.id)
    throw goneError(
      name,
      "the roll's record is not on it: it was deleted and has registered anew, or was never cordoned",
    );
  if (!phases.includes(record.phase))
    throw new Blocked(`${name} is in the phase ${record.phase}, where the step ${step} does not belong`, []);
  return record;
}

/** Adds to the log of a node that this roll has begun on. */
export function noteOn(
  context: Context,
  node: Node,
  roll: string,
  entry: LogEntry,
  changes: Partial<NodeRecord> = {},
): Promise<Node> {
  return updateNode(context, node, (now) => {
    const record = nodeRecordOf(now);
    const next = record?.roll === roll ? amended(record, changes, entry) : undefined;
    return next && JSON.stringify(next) !== JSON.stringify(record) ? recordPatch(next) : undefined;
  });
}
