import { nameOf, type Node } from "../../core/kube/objects.ts";
import { isActive, workloadOf } from "../../core/kube/pods.ts";
import { takeOutPatch } from "../../core/roll/moves.ts";
import { nodeRecordOf, recordPatch } from "../../core/roll/node-record.ts";
import { listed } from "../../core/text.ts";
import { podsOn } from "../../ports.ts";
import { podsToMove } from "../drain/left-behind.ts";
import { announce } from "../shared/events.ts";
import { OptionalReads } from "../shared/optional.ts";
import { updateNode } from "../shared/update.ts";
import { surveyWorkloads } from "../workloads/read-workloads.ts";
import { nodePodsBaseline } from "../workloads/wait-for-node.ts";
import { Scene, type RollStep } from "./scene.ts";

/** Notes on the node what is ready before its first eviction. */
async function storeBaseline({ context, args, findings }: Scene, node: Node): Promise<void> {
  if (nodeRecordOf(node)?.baseline) return;
  const optional = new OptionalReads();
  const pods = await context.read.list("Pod", podsOn(nameOf(node)));
  const going = podsToMove(pods, args.drain, context.clock.now()).filter(isActive);
  const refs = going.flatMap((pod) => workloadOf(pod) ?? []);
  const survey = await surveyWorkloads(context, refs, optional);
  const baseline = { workloads: survey.workloads, nodePods: nodePodsBaseline(pods) };
  await updateNode(context, node, (now) => {
    const record = nodeRecordOf(now);
    return record && !record.baseline ? recordPatch({ ...record, baseline }) : undefined;
  });
  findings.push(...survey.findings, ...optional.findings);
}

/** Cordons a whole wave, so that no pod moves from one of its nodes to another. */
export const cordon: RollStep = async (scene, wave) => {
  const { args, run, outer } = scene;
  const time = outer.clock.now();
  const takeOut = async (node: Node): Promise<void> => {
    const out = await scene.changeNode(node, (now) => takeOutPatch(now, run.roll, args.namespace, time));
    const event = announce(outer, out, "Cordoned", `taken out for the roll ${run.roll.id}`);
    await Promise.all([event, storeBaseline(scene, out)]);
  };
  await Promise.all(wave.map(takeOut));
  const names = listed(wave.map(nameOf), 20);
  scene.said.push(`${scene.title}: ${run.isRehearsal ? "would cordon" : "cordoned"} ${names}`);
};
