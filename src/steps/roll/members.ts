import { Blocked, InputError } from "../../core/errors.ts";
import type { Node, Pod } from "../../core/kube/objects.ts";
import { judgePod } from "../../core/drain/pod-rules.ts";
import { nodeRecordOf, type NodeRecord, type Phase } from "../../core/roll/node-record.ts";
import { podPolicyOf } from "../../options/drain-options.ts";
import type { Context } from "../../ports.ts";
import { goneError } from "../shared/update.ts";
import type { RunArgs } from "./args.ts";

export async function getNode({ read }: Context, name: string): Promise<Node> {
  const node = await read.get("Node", { name });
  if (!node) throw goneError(name);
  return node;
}

export function theNode(context: Context, { nodes: [name, second], step }: RunArgs): Promise<Node> {
  if (name === undefined || second !== undefined) throw new InputError(`the step ${step} takes one node`);
  return getNode(context, name);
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

/** Those of a node's pods that the roll's drain does not leave in place. */
export function toBeDrained(pods: Pod[], { drain }: RunArgs, now: number): Pod[] {
  const policy = podPolicyOf(drain);
  return pods.filter((pod) => judgePod(pod, policy, { now, isOrphan: () => false }).action !== "skip");
}
