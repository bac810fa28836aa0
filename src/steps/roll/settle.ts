import type { Finding } from "../../core/findings/finding.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { pausePoint } from "../../core/roll/machine.ts";
import { settlePatch, takeOutPatch } from "../../core/roll/moves.ts";
import type { LogEntry } from "../../core/roll/node-log.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import { waitForWorkloads } from "../workloads/wait-for-workloads.ts";
import type { Context } from "../../ports.ts";
import { waitForGates } from "../gates/wait-for-gates.ts";
import type { Outcome } from "../shared/step.ts";
import { waitForNode } from "../workloads/wait-for-node.ts";
import { changeNode, hostOf, stops, type RollStep, type Scene } from "./scene.ts";
import { adding, changeRoll, timeOf } from "./store.ts";
import { insistOnReady } from "./verify.ts";

/** A DaemonSet pod may have needed the uncordon to get ready. Where one still does not, the node goes out again. */
async function awaitNodePods(outer: Context, { args, run }: Scene, node: Node): Promise<Finding[]> {
  const record = nodeRecordOf(node)!;
  const readyPods = record.baseline?.nodePods ?? [];
  if (readyPods.length === 0 || record.wasDown) return [];
  const goal = { name: nameOf(node), readyPods, fresh: false };
  const findings = insistOnReady(await waitForNode(outer, goal, args.timeout), record);
  if (!stops({ findings }, args) || outer.signal.aborted) return findings;
  const context = outer.within(args.timeout);
  await changeNode(context, node, (now) => takeOutPatch(now, run.roll, args.namespace, context.clock.now()));
  return findings;
}

/** A wait in check mode only warns, where the real run would stop. */
function asTheRunWould(findings: Finding[]): Finding[] {
  const isLack = ({ code, severity }: Finding): boolean =>
    severity === "warning" && !["Forbidden", "NotChecked"].includes(code);
  return findings.map((one) => (isLack(one) ? { ...one, severity: "error" } : one));
}

async function recover(outer: Context, scene: Scene, wave: Node[]): Promise<Outcome> {
  const { args, run } = scene;
  const { gates, skip_gates, timeout } = args;
  const records = wave.flatMap((node) => nodeRecordOf(node) ?? []);
  const workloads = records.flatMap(({ baseline }) => baseline?.workloads ?? []);
  const [back, ...ofNodes] = await Promise.all([
    waitForWorkloads(outer, { workloads, timeout, fail_on: "error" }),
    ...wave.map((node) => awaitNodePods(outer, scene, node)),
  ]);
  if (workloads.length === 0) back.msg = "no workload had to move";
  if (run.isRehearsal) back.findings = asTheRunWould(back.findings);
  const findings = [...back.findings, ...ofNodes.flat()];
  if (stops(back, args)) return { msg: back.msg, findings, failed: true };
  if (stops({ findings }, args))
    return { msg: "a node's own pods are not ready, so it is cordoned again", findings, failed: true };

  const since = Math.max(...records.map(({ log }) => Date.parse(log?.times.verified ?? "") || 0));
  const soak = Math.max(...wave.map((node) => run.soaks[nameOf(node)] ?? args.soak));
  const nodes = wave.filter((node) => !nodeRecordOf(node)?.wasDown).map(nameOf);
  const open = await waitForGates(outer, { gates, skip_gates, timeout, since, soak, nodes, workloads });
  findings.push(...open.findings);
  if (stops(open, args)) return { msg: open.msg, findings, failed: true };
  return { msg: open.gates.length > 0 || soak ? `${back.msg}; ${open.msg}` : back.msg, findings };
}

/** Closes a wave whose nodes are verified: its workloads as ready as they were, and the gates open. */
export const settle: RollStep = async (outer, scene, wave) => {
  const { args, run } = scene;
  const began = timeOf(outer);
  const recovered = await recover(outer, scene, wave);
  if (recovered.failed || run.isRehearsal) return recovered;
  const context = outer.within(args.timeout);
  // First, so that no kill can lose it.
  const point = pausePoint(run, args.pause_after);
  if (point)
    await changeRoll(context, args.namespace, run.roll, (roll) => ({
      ...adding("past", [`pause_after_${point}`])(roll),
      pause: roll.pause ?? { by: `slipway_pause_after (${point})`, at: timeOf(context) },
    }));
  const isResumed = (node: Node): boolean => !run.turn.did.verify?.includes(hostOf(args, node)!.name);
  const entryFor = (node: Node): LogEntry => ({
    times: { done: timeOf(context), ...(isResumed(node) && { resumed: began }) },
    findings: recovered.findings,
  });
  await Promise.all(
    wave.map((node) => changeNode(context, node, (now) => settlePatch(now, run.roll.id, entryFor(node)))),
  );
  return recovered;
};
