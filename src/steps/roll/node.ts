import { foreignCordon, isCordoned } from "../../core/kube/cordon.ts";
import { Blocked } from "../../core/errors.ts";
import { accepting, finding, isError } from "../../core/findings/finding.ts";
import { kubeletVersionOf, refTo } from "../../core/kube/objects.ts";
import { isFinished } from "../../core/kube/pods.ts";
import { putBackPatch, recordPatch } from "../../core/roll/node-record.ts";
import { timeoutOf } from "../../options/drain-options.ts";
import { schedulingLine } from "../drain/cordon.ts";
import { drainNodes } from "../drain/drain-nodes.ts";
import { announce } from "../shared/events.ts";
import { podsOn, type Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import { updateNode } from "../shared/update.ts";
import { waitForNode } from "../workloads/wait-for-node.ts";
import { acceptedBy, drainOf, type RunArgs } from "./args.ts";
import { getNode, recordIn, theNode, toBeDrained } from "./members.ts";

/** The steps that act on one node of a wave. */

export async function drainNode(outer: Context, args: RunArgs): Promise<Outcome> {
  const drain = drainOf(args);
  const context = outer.within(timeoutOf(drain));
  const node = await theNode(context, args);
  if (context.write.stores) recordIn(node, args, "cordoned", "upgrading");
  const { result, nodes, workloads, ...outcome } = await drainNodes(context, [node], {
    ...drain,
    accept: acceptedBy(args),
  });
  return outcome;
}

/** The last look before the user's tasks, and the note that they may have begun. */
export async function beginUpgrade(outer: Context, args: RunArgs): Promise<Outcome> {
  const context = outer.within(args.timeout);
  const node = await theNode(context, args);
  const { name } = node.metadata;
  const askedAt = context.clock.now();
  const arrivals = toBeDrained(await context.read.list("Pod", podsOn(name)), args, askedAt)
    .filter((pod) => !isFinished(pod))
    .map((pod) =>
      finding(
        "error",
        "PodRemains",
        refTo("Pod", pod),
        "it came after the drain",
        "run again to drain it too",
      ),
    );
  if (arrivals.length > 0)
    throw new Blocked(`${name} is no longer empty, so its upgrade has not begun`, arrivals);

  const after = await updateNode(context, node, (now) => {
    const record = recordIn(now, args, "cordoned", "upgrading");
    if (!isCordoned(now))
      throw new Blocked(`someone has uncordoned ${name}, so its upgrade has not begun`, []);
    return record.phase === "upgrading" ? undefined : recordPatch({ ...record, phase: "upgrading" });
  });
  if (after !== node) await announce(context, after, "UpgradeStarted", `drained for the roll ${args.run.id}`);
  return { msg: `${name} is empty, and may be upgraded`, findings: [] };
}

/** Sees the node back, on evidence newer than this call, and only then uncordons it. */
export async function verifyNode(outer: Context, args: RunArgs): Promise<Outcome> {
  const node = await theNode(outer.within(args.timeout), args);
  const { name } = node.metadata;
  const { phase, baseline } = recordIn(node, args, "upgrading", "verified", "done");
  if (phase !== "upgrading") return { msg: `${name} was already verified`, findings: [] };

  const goal = { name, version: args.target_version, readyPods: baseline?.nodePods ?? [], fresh: true };
  const findings = await waitForNode(outer, goal, args.timeout);
  if (outer.signal.aborted || accepting(findings, acceptedBy(args)).some(isError))
    return { msg: `${name} has not come back, and stays cordoned`, failed: true, findings };

  const context = outer.within(args.timeout);
  const after = await updateNode(context, await getNode(context, name), (now) => {
    const record = recordIn(now, args, "upgrading", "verified");
    const verified = { roll: record.roll, phase: "verified", baseline: record.baseline } as const;
    return record.phase === "verified" ? undefined : putBackPatch(now, record, verified);
  });
  const msg = `${name} is back at ${kubeletVersionOf(after)}${isCordoned(after) ? "" : ", and uncordoned"}`;
  await announce(context, after, "Upgraded", msg);
  return {
    msg,
    findings: [...findings, ...(isCordoned(after) ? [foreignCordon(after)] : [])],
    diff: { before: schedulingLine(node), after: schedulingLine(after) },
  };
}
