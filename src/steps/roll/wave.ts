import { isCordoned, nodeGone } from "../../core/kube/cordon.ts";
import { Blocked } from "../../core/errors.ts";
import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import type { Node } from "../../core/kube/objects.ts";
import { isActive, workloadOf } from "../../core/kube/pods.ts";
import { checkRoom, isDone, nodesOut } from "../../core/roll/agenda.ts";
import {
  isVerifiedIn,
  nodeRecordOf,
  recordPatch,
  takeOutPatch,
  unfinished,
  type NodeRecord,
} from "../../core/roll/node-record.ts";
import { count, listed } from "../../core/text.ts";
import { schedulingLine } from "../drain/cordon.ts";
import { announce } from "../shared/events.ts";
import { OptionalReads } from "../shared/optional.ts";
import { podsOn, type Context } from "../../ports.ts";
import { surveyWorkloads } from "../workloads/read-workloads.ts";
import { recycleCheck } from "../storage/recycle-check.ts";
import type { Outcome } from "../shared/step.ts";
import { goneError, updateNode } from "../shared/update.ts";
import { nodePodsBaseline } from "../workloads/wait-for-node.ts";
import { waitForWorkloads } from "../workloads/wait-for-workloads.ts";
import { acceptedBy, type RunArgs } from "./args.ts";
import { recordIn, toBeDrained } from "./members.ts";
import { ended, loadRoll, saveRoll } from "./store.ts";

/** The steps that act on a whole wave, or on the whole roll. */

const RECLAIM_TIMEOUT = 30;

async function storeBaseline(context: Context, node: Node, args: RunArgs): Promise<Finding[]> {
  if (nodeRecordOf(node)?.baseline) return [];
  const optional = new OptionalReads();
  const pods = await context.read.list("Pod", podsOn(node.metadata.name));
  const going = toBeDrained(pods, args, context.clock.now()).filter(isActive);
  const { workloads, findings } = await surveyWorkloads(
    context,
    going.flatMap((pod) => workloadOf(pod) ?? []),
    optional,
  );
  const baseline = { workloads, nodePods: nodePodsBaseline(pods) };
  await updateNode(context, node, (now) => {
    const record = recordIn(now, args, "cordoned", "upgrading");
    return record.baseline ? undefined : recordPatch({ ...record, baseline });
  });
  return [...findings, ...optional.findings];
}

/** Cordons the whole wave, so that no pod moves from one of its nodes to another, and notes what is ready. */
export async function cordonWave(outer: Context, args: RunArgs): Promise<Outcome & { wave: string[] }> {
  const context = outer.within(args.timeout);
  const { id } = args.run;
  const [all, roll] = await Promise.all([context.read.list("Node"), loadRoll(context, args.namespace)]);
  const members = args.nodes.map((name) => {
    const node = all.find(({ metadata }) => metadata.name === name);
    if (!node) throw goneError(name);
    return node;
  });
  const wave = members.filter((node) => !isVerifiedIn(id, node));
  // Check mode has stored no roll, and has not put the earlier waves back.
  if (roll?.id === id && context.write.stores)
    checkRoom(wave, nodesOut(all, roll), roll.maxUnavailable, args.accept);

  const cordoned = await Promise.all(
    wave.map(async (node) => {
      const after = await updateNode(context, node, (now) => takeOutPatch(now, id, context.clock.now()));
      if (after !== node) await announce(context, after, "Cordoned", `taken out for the roll ${id}`);
      return after;
    }),
  );
  const findings = await Promise.all(cordoned.map((node) => storeBaseline(context, node, args)));
  return {
    msg: `${context.write.stores ? "cordoned" : "would cordon"} ${listed(wave.map(({ metadata }) => metadata.name)) || "no node"}`,
    findings: findings.flat(),
    wave: args.nodes,
    diff: { before: wave.map(schedulingLine).join(""), after: cordoned.map(schedulingLine).join("") },
  };
}

/** Closes a wave: every node of it verified, and then its workloads as ready as they were. */
export async function settleWave(outer: Context, args: RunArgs): Promise<Outcome> {
  const { id } = args.run;
  const stopped = `the roll has stopped${args.failures.length > 0 ? `, as ${args.failures.join(", and ")}` : ""}`;
  if (!outer.write.stores) {
    if (args.failures.length > 0) throw new Blocked(stopped.replace("has stopped", "would stop"), []);
    return { msg: "nothing was evicted, so there is nothing to wait for", findings: [] };
  }

  const context = outer.within(args.timeout);
  const nodes = await Promise.all(args.nodes.map((name) => context.read.get("Node", { name })));
  const present = nodes.filter((node) => node !== undefined);
  const unverified = present.filter((node) => !isVerifiedIn(id, node));
  const behind = [
    ...args.nodes.filter((_, index) => !nodes[index]).map((name) => nodeGone(name)),
    ...unverified.map((node) => unfinished(node, "error", "")),
  ];
  await Promise.all(unverified.map((node) => announce(outer, node, "UpgradeFailed", stopped, "Warning")));
  if (behind.length > 0 || args.failures.length > 0) throw new Blocked(stopped, behind);

  const workloads = present.flatMap((node) => nodeRecordOf(node)?.baseline?.workloads ?? []);
  const { msg, failed, findings } = await waitForWorkloads(outer, {
    workloads,
    timeout: args.timeout,
    fail_on: "error",
  });
  if (failed || accepting(findings, acceptedBy(args)).some(isError))
    return { msg: `${stopped}: ${msg}`, failed: true, findings };

  const done: NodeRecord = { roll: id, phase: "done" };
  const closing = outer.within(args.timeout);
  await Promise.all(
    present.map((node) =>
      updateNode(closing, node, (now) =>
        recordIn(now, args, "verified", "done").phase === "done" ? undefined : recordPatch(done),
      ),
    ),
  );
  return { msg, findings };
}

/** Checks the volumes, and closes the roll unless nodes outside this run are still to do. */
export async function finishRoll(outer: Context, args: RunArgs): Promise<Outcome> {
  if (!outer.write.stores) {
    const unless = acceptedBy(args).length > 0 ? " unless it stops at an accepted finding" : "";
    return { msg: `check mode: the roll would finish${unless}, and nothing was changed`, findings: [] };
  }
  const context = outer.within(args.timeout);
  const [roll, nodes] = await Promise.all([loadRoll(context, args.namespace), context.read.list("Node")]);
  if (roll?.id !== args.run.id)
    throw new Blocked(`the record of the roll ${args.run.id} has been removed`, []);

  const timeout = Math.min(RECLAIM_TIMEOUT, args.timeout || Infinity);
  const volumes = await recycleCheck(outer, { timeout, known_broken: roll.brokenVolumes, fail_on: "error" });
  const { findings } = volumes;
  if (volumes.failed || accepting(findings, acceptedBy(args)).some(isError))
    return { msg: `a volume broke during the roll: ${volumes.msg}`, failed: true, findings };

  const members = new Set(roll.waves.flat());
  const rolled = nodes.filter((node) => members.has(node.metadata.name));
  const left = rolled.filter((node) => !isDone(node, roll.id, roll.target));
  if (left.length > 0) {
    const names = listed(left.map(({ metadata }) => metadata.name));
    return { msg: `this run's nodes are done; the roll ${roll.id} stays open for ${names}`, findings };
  }
  await saveRoll(outer.within(args.timeout), args.namespace, ended(roll, "finished", outer.clock.now()));
  const cordoned = listed(rolled.filter(isCordoned).map(({ metadata }) => metadata.name));
  const remark = cordoned && `; still cordoned, and not by the roll: ${cordoned}`;
  return {
    msg: `the roll ${roll.id} has finished: ${count(members.size, "node")}${remark}; ${volumes.msg}`,
    findings,
  };
}
