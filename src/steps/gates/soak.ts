import { finding, isError, type Finding } from "../../core/findings/finding.ts";
import { gateRef, reportOf, type GateReport, type Reading } from "../../core/gates/gate.ts";
import { nodeGone } from "../../core/kube/cordon.ts";
import { refTo, type Pod } from "../../core/kube/objects.ts";
import { isActive, isHealthy } from "../../core/kube/pods.ts";
import { count } from "../../core/text.ts";
import { diagnoseWorkload, noEvidence } from "../../core/workloads/diagnosis.ts";
import { nodePodKey, nodeTroubles } from "../../core/workloads/node-state.ts";
import { whyNotReady } from "../../core/workloads/pod-trouble.ts";
import { isBack } from "../../core/workloads/target.ts";
import { podsOn, type Context, type Progress } from "../../ports.ts";
import { Waiter } from "../shared/waiter.ts";
import { WorkloadTracker, type Named } from "../workloads/workload-tracker.ts";
import type { GateReader } from "./read-gates.ts";

export interface SoakGoal {
  /** Seconds. */
  soak: number;
  /** These must stay Ready, and so must the DaemonSet and static pods on them. */
  nodes: string[];
  /** Each must keep its `ready` count. */
  workloads: Named[];
}

const GATE_POLL_MS = 2000;

/** Resolves with what tells the node's troubles from then on. */
async function watchNode(waiter: Waiter, name: string): Promise<() => Finding[]> {
  const [nodes, pods] = await Promise.all([
    waiter.watch("Node", { fieldSelector: `metadata.name=${name}` }),
    waiter.watch("Pod", podsOn(name)),
  ]);
  const wereReady = new Set<string>();
  const broke = (pod: Pod): boolean => wereReady.has(pod.metadata.uid) && isActive(pod) && !isHealthy(pod);
  return () => {
    const [node] = nodes.items.values();
    if (!node) return [nodeGone(name)];
    const own = [...pods.items.values()].filter(nodePodKey);
    for (const pod of own.filter(isHealthy)) wereReady.add(pod.metadata.uid);
    return [
      ...nodeTroubles(node, undefined, true),
      ...own.filter(broke).map((pod) => {
        const message = `it is no longer ready on ${name}: ${whyNotReady(pod)}`;
        return finding("error", "PodNotReady", refTo("Pod", pod), message, "see its log and its events");
      }),
    ];
  };
}

/**
 * Ends at the first thing that is seen to go bad. Time in which something could not be seen proves nothing,
 * so the soak then starts again, for at most `timeout` seconds more.
 */
export async function soak(
  context: Context,
  reader: GateReader,
  goal: SoakGoal,
  timeout: number,
): Promise<GateReport> {
  const { clock } = context;
  const waiter = new Waiter(context, timeout && goal.soak + timeout);
  const tracker = new WorkloadTracker(waiter, goal.workloads);
  const [nodes] = await Promise.all([
    Promise.all(goal.nodes.map((name) => watchNode(waiter, name))),
    tracker.open(),
  ]);
  let goodSince = clock.now();
  let readAt = -Infinity;
  let readings: Reading[] = [];
  let troubles: Finding[] = [];

  async function look(fresh: boolean): Promise<Finding[]> {
    const ofNodes = nodes.flatMap((troublesOf) => troublesOf());
    const behind = (await tracker.targets(fresh)).filter((target) => !isBack(target));
    const withPods = behind.length > 0 ? await tracker.withPods(waiter.context, behind) : [];
    if (fresh || clock.now() - readAt >= GATE_POLL_MS) {
      readings = await reader.read(waiter.context);
      readAt = clock.now();
    }
    return [
      ...ofNodes,
      ...withPods.flatMap((target) => diagnoseWorkload(target, noEvidence)),
      ...reportOf(readings.filter(({ unknown }) => !unknown)).findings.filter(isError),
    ];
  }

  const { done } = await waiter.until(async (fresh): Promise<Progress> => {
    if (troubles.length === 0) troubles = await look(fresh);
    if (!waiter.current || readings.some(({ unknown }) => unknown)) goodSince = clock.now();
    const left = Math.ceil(goal.soak - (clock.now() - goodSince) / 1000);
    const waits = left > 0 && troubles.length === 0;
    return {
      headline: `Checking that the cluster stays healthy for ${goal.soak} s`,
      waiting: waits ? [{ name: "Soak", reason: `${count(left, "second")} left` }] : [],
    };
  });

  const { gates, findings } = reportOf(readings);
  const unproven = "the soak ended before the cluster had been seen healthy for the whole time";
  return {
    gates,
    findings: [
      ...troubles.map((one) => ({ ...one, message: `during the soak, ${one.message}` })),
      ...findings.filter((one) => troubles.length === 0 || !isError(one)),
      ...tracker.findings,
      ...(done ? [] : [finding("error", "NotChecked", gateRef("*"), unproven, "run again")]),
    ],
  };
}
