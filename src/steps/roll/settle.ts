import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import type { Node } from "../../core/kube/objects.ts";
import {
  amended,
  isVerifiedIn,
  nodeRecordOf,
  recordPatch,
  takeOutPatch,
  unfinished,
} from "../../core/roll/node-record.ts";
import { isHalted, stepError, stopSentence } from "../../core/roll/step-error.ts";
import type { WorkloadState } from "../../core/workloads/state.ts";
import type { Context } from "../../ports.ts";
import { waitForGates } from "../gates/wait-for-gates.ts";
import { announce } from "../shared/events.ts";
import type { Outcome } from "../shared/step.ts";
import { updateNode } from "../shared/update.ts";
import { waitForNode } from "../workloads/wait-for-node.ts";
import { waitForWorkloads } from "../workloads/wait-for-workloads.ts";
import { acceptedBy, stops, type Answer, type RunArgs, type RunStep } from "./args.ts";
import { getNode, joined, membersAmong, nameOf, recordIn } from "./members.ts";
import { timeOf } from "./store.ts";
import { firmUnlessDown } from "./verify.ts";

export function workloadsOf(nodes: Node[]): WorkloadState[] {
  return nodes.flatMap((node) => nodeRecordOf(node)?.baseline?.workloads ?? []);
}

/** A DaemonSet pod may have needed the uncordon to get ready. Where one still does not, the node goes out again. */
async function awaitNodePods(outer: Context, node: Node, args: RunArgs): Promise<Finding[]> {
  const record = recordIn(node, args, "verified", "done");
  const readyPods = record.baseline?.nodePods ?? [];
  if (readyPods.length === 0 || record.wasDown) return [];
  const name = nameOf(node);
  const findings = firmUnlessDown(
    await waitForNode(outer, { name, readyPods, fresh: false }, args.timeout),
    record,
  );
  if (!stops({ findings }, args) || outer.signal.aborted) return findings;

  const context = outer.within(args.timeout);
  const taking = { roll: record.roll, now: context.clock.now(), exclude: args.exclude_from_load_balancers };
  const again = { phase: "upgrading", baseline: record.baseline, handlersRan: true } as const;
  await updateNode(context, await getNode(context, name), (now) => takeOutPatch(now, taking, again));
  return findings;
}

async function recover(outer: Context, wave: Node[], args: RunArgs): Promise<Outcome> {
  const { timeout } = args;
  const workloads = workloadsOf(wave);
  const [back, ...ofNodes] = await Promise.all([
    waitForWorkloads(outer, { workloads, timeout, fail_on: "error" }),
    ...wave.map((node) => awaitNodePods(outer, node, args)),
  ]);
  const findings = [...back.findings, ...ofNodes.flat()];
  if (stops(back, args)) return { msg: back.msg, findings, failed: true };
  if (stops({ findings }, args))
    return { msg: "a node's own pods are not ready, so it is cordoned again", findings, failed: true };

  const since = Math.max(
    ...wave.map((node) => Date.parse(nodeRecordOf(node)?.log?.times.verified ?? "") || 0),
  );
  const { gates, skip_gates, soak } = args;
  const nodes = wave.filter((node) => !nodeRecordOf(node)?.wasDown).map(nameOf);
  const open = await waitForGates(outer, { gates, skip_gates, timeout, since, soak, nodes, workloads });
  findings.push(...open.findings);
  if (stops(open, args)) return { msg: open.msg, findings, failed: true };
  return { msg: open.gates.length > 0 || soak ? `${back.msg}; ${open.msg}` : back.msg, findings };
}

/** Closes a wave: every node of it verified, its workloads as ready as they were, and the gates open. */
export const settleWave: RunStep = async (outer, args, roll): Promise<Answer> => {
  if (isHalted(args.errors)) return { msg: "", findings: [] };
  const { nodes, gone } = await membersAmong(outer.within(args.timeout), args, roll, args.nodes);
  const unverified = nodes.filter((node) => !isVerifiedIn(roll.id, node));
  const stopped = stopSentence(args.errors, args.failures);
  await Promise.all(unverified.map((node) => announce(outer, node, "UpgradeFailed", stopped, "Warning")));
  const behind = [
    ...gone.findings.filter(() => gone.errors?.length),
    ...unverified.map((node) => unfinished(node, "error", "")),
  ];
  if (behind.some(isError) || args.errors.length + args.failures.length > 0) {
    const errors = behind.map(({ object, message }) => stepError(object.name, "settle", message));
    return { msg: args.in_role ? "" : stopped, findings: behind, errors, failed: true };
  }
  if (nodes.length === 0) return gone;

  const { msg, findings, failed } = await recover(outer, nodes, args);
  if (failed)
    return {
      msg: args.in_role ? msg : `${stopped}: ${msg}`,
      findings,
      errors: [stepError(undefined, "settle", msg, accepting(findings, acceptedBy(args)))],
    };

  const context = outer.within(args.timeout);
  const entry = { times: { done: timeOf(context) }, findings };
  await Promise.all(
    nodes.map((node) =>
      updateNode(context, node, (now) => {
        const { phase, wasDown, log } = recordIn(now, args, "verified", "done");
        const done = amended({ roll: roll.id, phase: "done", wasDown, log }, {}, entry);
        return phase === "done" ? undefined : recordPatch(done);
      }),
    ),
  );
  return joined([gone, { msg, findings }]);
};
