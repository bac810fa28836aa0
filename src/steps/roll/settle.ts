import type { Finding } from "../../core/findings/finding.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { pausePoint } from "../../core/roll/machine.ts";
import { settlePatch, takeOutPatch } from "../../core/roll/moves.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import { waitForGates } from "../gates/wait-for-gates.ts";
import { waitForNode } from "../workloads/wait-for-node.ts";
import { waitForWorkloads } from "../workloads/wait-for-workloads.ts";
import { Scene, type RollStep } from "./scene.ts";
import { adding, timeOf } from "./store.ts";
import { insistOnReady } from "./verify.ts";

/** A DaemonSet pod may have needed the uncordon to get ready. Where one still does not, the node goes out again. */
async function awaitNodePods(scene: Scene, node: Node): Promise<Finding[]> {
  const { args, run, outer } = scene;
  const record = nodeRecordOf(node)!;
  const goal = { name: nameOf(node), readyPods: record.baseline?.nodePods ?? [], fresh: false };
  if (goal.readyPods.length === 0 || record.wasDown) return [];
  const findings = insistOnReady(await waitForNode(outer, goal, args.timeout), record);
  if (scene.stops({ findings }) && !outer.signal.aborted)
    await scene.changeNode(node, (now) => takeOutPatch(now, run.roll, args.namespace, outer.clock.now()));
  return findings;
}

/** A wait in check mode only warns, where the real run would stop. */
function asTheRunWould(one: Finding): Finding {
  const isLack = one.severity === "warning" && !["Forbidden", "NotChecked"].includes(one.code);
  return isLack ? { ...one, severity: "error" } : one;
}

/** Waits until the wave's workloads are as ready as they were, and the gates are open. */
async function recover(scene: Scene, wave: Node[]): Promise<void> {
  const { args, run, outer } = scene;
  const records = wave.flatMap((node) => nodeRecordOf(node) ?? []);
  const workloads = records.flatMap(({ baseline }) => baseline?.workloads ?? []);
  const [back, ...ofNodes] = await Promise.all([
    waitForWorkloads(outer, { workloads, timeout: args.timeout, fail_on: "error" }),
    ...wave.map((node) => awaitNodePods(scene, node)),
  ]);
  if (run.isRehearsal) back.findings = back.findings.map(asTheRunWould);
  const msg = scene.stops(back) ? back.msg : "a node's own pods are not ready, so it is cordoned again";
  scene.insist({ ...back, msg, findings: [...back.findings, ...ofNodes.flat()] });

  const since = Math.max(...records.map(({ log }) => Date.parse(log?.times.verified ?? "") || 0));
  const soak = Math.max(...wave.map((node) => run.soaks[nameOf(node)] ?? args.soak));
  const nodes = wave.filter((node) => !nodeRecordOf(node)?.wasDown).map(nameOf);
  const open = await waitForGates(outer, { ...args, since, soak, nodes, workloads });
  scene.insist(open);
  const ofGates = open.gates.length > 0 || soak ? `; ${open.msg}` : "";
  scene.said.push((workloads.length > 0 ? back.msg : "no workload had to move") + ofGates);
}

/** Closes a wave whose nodes are verified. */
export const settle: RollStep = async (scene, wave) => {
  const { args, run, outer, findings } = scene;
  const began = timeOf(outer);
  await recover(scene, wave);
  // First, so that no kill can lose it.
  const point = pausePoint(run, args.pause_after);
  const pause = { by: `slipway_pause_after (${point})`, at: timeOf(outer) };
  if (point)
    await scene.changeRoll((roll) => ({
      ...adding("past", [`pause_after_${point}`])(roll),
      pause: roll.pause ?? pause,
    }));
  const close = (node: Node): Promise<Node> => {
    const resumed = !run.turn.did.verify?.includes(scene.hostOf(node)!.name) && { resumed: began };
    const entry = { times: { done: timeOf(outer), ...resumed }, findings };
    return scene.changeNode(node, (now) => settlePatch(now, run.roll.id, entry));
  };
  await Promise.all(wave.map(close));
};
