import type { Finding } from "../../core/findings/finding.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { isActive, workloadOf } from "../../core/kube/pods.ts";
import { takeOutPatch } from "../../core/roll/moves.ts";
import { nodeRecordOf, recordPatch } from "../../core/roll/node-record.ts";
import { listed } from "../../core/text.ts";
import { podsOn, type Context } from "../../ports.ts";
import { schedulingLine } from "../drain/cordon.ts";
import { podsToMove } from "../drain/left-behind.ts";
import { announce } from "../shared/events.ts";
import { OptionalReads } from "../shared/optional.ts";
import { updateNode } from "../shared/update.ts";
import { surveyWorkloads } from "../workloads/read-workloads.ts";
import { nodePodsBaseline } from "../workloads/wait-for-node.ts";
import { drainOf, type RoleArgs, type RollStep } from "./scene.ts";
import { waveTitle } from "./words.ts";

async function storeBaseline(context: Context, node: Node, args: RoleArgs): Promise<Finding[]> {
  if (nodeRecordOf(node)?.baseline) return [];
  const optional = new OptionalReads();
  const pods = await context.read.list("Pod", podsOn(nameOf(node)));
  const going = podsToMove(pods, drainOf(args), context.clock.now()).filter(isActive);
  const { workloads, findings } = await surveyWorkloads(
    context,
    going.flatMap((pod) => workloadOf(pod) ?? []),
    optional,
  );
  const baseline = { workloads, nodePods: nodePodsBaseline(pods) };
  await updateNode(context, node, (now) => {
    const record = nodeRecordOf(now);
    return record && !record.baseline ? recordPatch({ ...record, baseline }) : undefined;
  });
  return [...findings, ...optional.findings];
}

/** Cordons a whole wave, so that no pod moves from one of its nodes to another, and notes what is ready. */
export const cordon: RollStep = async (outer, scene, wave) => {
  const { args, run } = scene;
  const context = outer.within(args.timeout);
  const time = context.clock.now();
  const cordoned = await Promise.all(
    wave.map(async (node) => {
      const after = await updateNode(context, node, (now) =>
        takeOutPatch(now, run.roll, args.namespace, time),
      );
      await announce(context, after, "Cordoned", `taken out for the roll ${run.roll.id}`);
      return after;
    }),
  );
  const findings = await Promise.all(cordoned.map((node) => storeBaseline(context, node, args)));
  return {
    msg: `${waveTitle(scene)}: ${run.isRehearsal ? "would cordon" : "cordoned"} ${listed(wave.map(nameOf), 20)}`,
    findings: findings.flat(),
    diff: { before: wave.map(schedulingLine).join(""), after: cordoned.map(schedulingLine).join("") },
  };
};
