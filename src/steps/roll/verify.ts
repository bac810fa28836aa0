import type { Finding } from "../../core/findings/finding.ts";
import { foreignCordon, isCordoned } from "../../core/kube/cordon.ts";
import { kubeletVersionOf, type Node } from "../../core/kube/objects.ts";
import { amended, nodeRecordOf, putBackPatch, type NodeRecord } from "../../core/roll/node-record.ts";
import { isHalted, withoutFailed } from "../../core/roll/step-error.ts";
import type { Context } from "../../ports.ts";
import { schedulingLine } from "../drain/cordon.ts";
import { announce } from "../shared/events.ts";
import { updateNode } from "../shared/update.ts";
import { waitForNode } from "../workloads/wait-for-node.ts";
import { hostOf, stops, type Answer, type RunArgs, type RunStep } from "./args.ts";
import { getNode, joined, membersAmong, nameOf, noteOn, onNode, recordIn } from "./members.ts";
import { timeOf } from "./store.ts";

/** To accept NodeNotReady admits a node that was down before, and never one that the upgrade broke. */
export function firmUnlessDown(findings: Finding[], { wasDown }: NodeRecord): Finding[] {
  return findings.map((one) => (one.code === "NodeNotReady" && !wasDown ? { ...one, firm: true } : one));
}

/** Waits for the node, on evidence newer than this call, and only then uncordons it. */
async function verifyNode(outer: Context, node: Node, args: RunArgs): Promise<Answer> {
  const name = nameOf(node);
  const host = hostOf(args, name);
  const known = recordIn(node, args, "upgrading", "verified", "done");
  if (known.phase !== "upgrading")
    return { msg: `${name} was already verified`, findings: [], passed: [name] };
  if (args.in_role && !(host?.upgraded && known.upgradedBy === args.run.holder))
    return { msg: "its tasks did not run to their end", findings: [], failed: true };

  const upgraded = timeOf(outer);
  const goal = {
    name,
    version: args.target_version,
    readyPods: known.baseline?.nodePods ?? [],
    fresh: true,
    beforeUncordon: true,
    ...(known.boot && {
      bootId: host?.boot_id,
      before: known.boot,
      bootedAt: host?.booted_at && host.booted_at * 1000,
    }),
  };
  const findings = firmUnlessDown(await waitForNode(outer, goal, args.timeout), known);
  if (stops({ findings, failed: outer.signal.aborted }, args))
    return { msg: `${name} has not come back, and stays cordoned`, failed: true, findings };

  const context = outer.within(args.timeout);
  const after = await updateNode(context, await getNode(context, name), (now) => {
    const record = recordIn(now, args, "upgrading", "verified");
    const { roll, baseline, wasDown, log } = record;
    const entry = { times: { upgraded, verified: timeOf(context) }, to: kubeletVersionOf(now), findings };
    const verified = amended({ roll, phase: "verified", baseline, wasDown, log }, {}, entry);
    return record.phase === "verified" ? undefined : putBackPatch(now, record, verified);
  });
  const msg = `${name} is back at ${kubeletVersionOf(after)}${isCordoned(after) ? "" : ", and uncordoned"}`;
  await announce(context, after, "Upgraded", msg);
  return {
    msg,
    findings: [...findings, ...(isCordoned(after) ? [foreignCordon(after)] : [])],
    passed: [name],
    diff: { before: schedulingLine(node), after: schedulingLine(after) },
  };
}

export const verifyWave: RunStep = async (outer, args, roll) => {
  const context = outer.within(args.timeout);
  const { nodes, gone } = await membersAmong(context, args, roll, isHalted(args.errors) ? [] : args.nodes);
  const left = withoutFailed(nodes.map(nameOf), args.errors);
  const answers = await Promise.all(
    nodes.map(async (node) => {
      const name = nameOf(node);
      const answer = left.includes(name)
        ? await onNode(node, "verify", () => verifyNode(outer, node, args))
        : undefined;
      const { upgraded, error } = hostOf(args, name) ?? {};
      if (!answer?.passed && upgraded && !error?.in_handler && nodeRecordOf(node)?.phase === "upgrading")
        await noteOn(outer.within(args.timeout), node, roll.id, {}, { handlersRan: true });
      return answer ?? [];
    }),
  );
  return joined([gone, ...answers.flat()]);
};
