import type { Finding } from "../../core/findings/finding.ts";
import { foreignCordon, isCordoned } from "../../core/kube/cordon.ts";
import { kubeletVersionOf, nameOf, type Node } from "../../core/kube/objects.ts";
import { moved, verifyPatch } from "../../core/roll/moves.ts";
import type { NodeRecord } from "../../core/roll/node-record.ts";
import type { Context } from "../../ports.ts";
import { schedulingLine } from "../drain/cordon.ts";
import { announce } from "../shared/events.ts";
import { waitForNode } from "../workloads/wait-for-node.ts";
import { changeNode, hostOf, onEach, stops, type Answer, type RollStep, type Scene } from "./scene.ts";
import { timeOf } from "./store.ts";

/** To accept NodeNotReady admits a node that was down before, and never one that the upgrade broke. */
export function insistOnReady(findings: Finding[], { wasDown }: NodeRecord): Finding[] {
  return findings.map((one) => (one.code === "NodeNotReady" && !wasDown ? { ...one, firm: true } : one));
}

/** Waits for the node, on evidence newer than this call, and only then uncordons it. */
async function verifyNode(outer: Context, { args, run }: Scene, node: Node): Promise<Answer> {
  const name = nameOf(node);
  const host = hostOf(args, node);
  const known = moved(node, run.roll.id, "verify");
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
  const findings = insistOnReady(await waitForNode(outer, goal, args.timeout), known);
  if (stops({ findings, failed: outer.signal.aborted }, args))
    return { msg: `${name} has not come back, and stays cordoned`, failed: true, findings };

  const context = outer.within(args.timeout);
  const entry = { times: { upgraded, verified: timeOf(context) }, findings };
  const after = await changeNode(context, node, (now) => verifyPatch(now, run.roll, entry));
  const msg = `${name} is back at ${kubeletVersionOf(after)}${isCordoned(after) ? "" : ", and uncordoned"}`;
  await announce(context, after, "Upgraded", msg);
  return {
    msg,
    findings: [...findings, ...(isCordoned(after) ? [foreignCordon(after)] : [])],
    diff: { before: schedulingLine(node), after: schedulingLine(after) },
  };
}

export const verify: RollStep = (context, scene, nodes) =>
  onEach(nodes, "verify", (node) => verifyNode(context, scene, node));
