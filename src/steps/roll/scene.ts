import { accepting, isError } from "../../core/findings/finding.ts";
import { outcomeOfError } from "../../core/findings/of-error.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import type { ClusterAction, Effects, HostAction, Run } from "../../core/roll/machine.ts";
import type { LogEntry } from "../../core/roll/node-log.ts";
import { amended, nodeRecordOf, recordPatch, type NodeRecord } from "../../core/roll/node-record.ts";
import type { OpenState } from "../../core/roll/state.ts";
import { failureIn, type Verdict } from "../../core/roll/verdict.ts";
import { roleCommand } from "../../options/role/protocol.ts";
import type { ArgsOf } from "../../options/table.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import { goneError, updateNode } from "../shared/update.ts";

/** What the steps of a run are given, and what they share. */

export type RoleArgs = ArgsOf<typeof roleCommand.options>;
export type HostArgs = RoleArgs["hosts"][number];

export interface Scene {
  args: RoleArgs;
  run: Run;
  /** Read just now, but of the nodes only those of this batch. */
  state: OpenState;
}

/** `msg` is a line for the operator, or empty. A step that has `failed` halts the run. */
export type Answer = Outcome & Effects & { page?: string };

/** What every call answers the role. */
export interface Told {
  /** For the operator: what has happened. */
  lines: string[];
  /** What the hosts are to do before the next call. Without it, the turn is over. */
  order?: HostAction;
  /** For the hooks, by host. */
  outcomes?: Record<string, object>;
  /** How the run has ended, if it has. Its lock is then free. */
  end?: Verdict["state"];
}

export type RollStep = (
  context: Context,
  scene: Scene,
  nodes: Node[],
  action: ClusterAction,
) => Promise<Answer>;

export const NOTHING: Answer = { msg: "", findings: [] };

export function acceptedBy({ accept = [], drain }: RoleArgs): string[] {
  return [...accept, ...(drain.accept ?? [])];
}

/** Whether a wait's or a check's outcome stops the roll. */
export function stops({ failed, findings }: Omit<Outcome, "msg">, args: RoleArgs): boolean {
  return Boolean(failed) || accepting(findings, acceptedBy(args)).some(isError);
}

export function drainOf(args: RoleArgs): RoleArgs["drain"] {
  return { ...args.drain, accept: acceptedBy(args) };
}

export function hostOf({ hosts }: RoleArgs, node: Node): HostArgs | undefined {
  return hosts.find((host) => host.node === nameOf(node));
}

/** The turn's nodes that the roll has not gone past, also those that have failed. */
export function waveIn({ run, state }: Scene): Node[] {
  return run.turn.wave
    .map((name) => state.nodes.get(name))
    .flatMap((one) => (one?.node && !one.passedOver ? [one.node] : []));
}

/** A step for each node at once. The failure of one is that node's, and leaves the others to go on. */
export async function onEach(
  nodes: Node[],
  task: string,
  work: (node: Node) => Promise<Answer>,
): Promise<Answer> {
  const answers = nodes.map(async (node): Promise<Answer> => {
    const { failed, ...answer }: Answer = await work(node).catch(outcomeOfError);
    return failed
      ? { ...answer, msg: "", failures: [failureIn(nameOf(node), task, answer.msg, answer.findings)] }
      : answer;
  });
  return joined(await Promise.all(answers));
}

export function joined(answers: Answer[]): Answer {
  const diffs = answers.flatMap(({ diff }) => diff ?? []);
  return {
    msg: answers.flatMap(({ msg }) => msg || []).join("; "),
    findings: answers.flatMap(({ findings }) => findings),
    failures: answers.flatMap(({ failures = [] }) => failures),
    diff: diffs[0] && {
      before: diffs.map(({ before }) => before).join(""),
      after: diffs.map(({ after }) => after).join(""),
    },
  };
}

/** Changes a node as it is now, which after a long wait is not as it was read. */
export async function changeNode(
  context: Context,
  node: Node,
  decide: (now: Node) => object | undefined,
): Promise<Node> {
  const now = await context.read.get("Node", { name: nameOf(node) });
  if (!now) throw goneError(nameOf(node));
  return updateNode(context, now, decide);
}

/** Adds to the log of a node that this roll has begun on. */
export function noteOn(
  context: Context,
  node: Node,
  roll: string,
  entry: LogEntry,
  changes: Partial<NodeRecord> = {},
): Promise<Node> {
  return changeNode(context, node, (now) => {
    const record = nodeRecordOf(now);
    return record?.roll === roll && record.phase !== "done"
      ? recordPatch(amended(record, changes, entry))
      : undefined;
  });
}
