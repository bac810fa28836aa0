import { asWarning, type Finding } from "../../core/findings/finding.ts";
import { nameOf, titleOf, type Node } from "../../core/kube/objects.ts";
import type { Turn } from "../../core/roll/machine.ts";
import { giveUpPatch, notePatch, type Patch } from "../../core/roll/moves.ts";
import type { LogEntry } from "../../core/roll/node-log.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import { failureIn } from "../../core/roll/verdict.ts";
import { groupBy } from "../../core/text.ts";
import type { Context } from "../../ports.ts";
import { drainNodes, type NodeDrained } from "../drain/drain-nodes.ts";
import { archiveRoll } from "../record/archive.ts";
import { Alarm } from "../shared/alarm.ts";
import { announce } from "../shared/events.ts";
import { leaveBalancers } from "./balancers.ts";
import { proveUpgrade } from "./canary.ts";
import { Scene, type RollStep } from "./scene.ts";
import { adding, loadRoll, timeOf } from "./store.ts";

const SKIP_POLL_MS = 2000;
const NOTE_SECONDS = 10;
/** A drain that has failed has done the waiting already. */
const SECOND_LOOK_SECONDS = 1;

/** Stops the context once one of the nodes is skipped. An account may get the roll's record, but not watch it. */
async function untilSkipped(context: Context, nodes: Node[], namespace: string): Promise<Node[]> {
  for (const alarm = new Alarm(context); ;) {
    await alarm.wait(SKIP_POLL_MS);
    const skipped = (await loadRoll(context, namespace))?.skipped ?? [];
    const rest = nodes.filter((node) => !skipped.includes(nameOf(node)));
    if (rest.length === nodes.length) continue;
    context.stop("a node was skipped");
    return rest;
  }
}

function entryOf({ drained, evicted, surges, findings }: NodeDrained, time: string): LogEntry {
  const byOwner = [...groupBy(evicted, ({ owner }) => owner)];
  const stops = byOwner.map(
    ([title, pods]) => [title, Math.max(...pods.map((pod) => pod.stop_seconds ?? 0))] as const,
  );
  return {
    times: drained ? { drained: time } : {},
    evicted: Object.fromEntries(byOwner.map(([title, pods]) => [title, pods.length])),
    stopSeconds: stops.length > 0 ? Object.fromEntries(stops) : undefined,
    surges: surges.map((deployment) => titleOf({ kind: "Deployment", ...deployment })),
    findings,
  };
}

/** With on_blocked: skip, a node that is untouched goes back into service, and the roll goes on without it. */
async function passOver(scene: Scene, node: Node): Promise<void> {
  const roll = await scene.changeRoll(adding("blocked", [nameOf(node)]));
  // Its log goes with its record.
  await archiveRoll(scene.context, scene.args.namespace, { ...(await scene.whole(roll)), status: "running" });
  await scene.changeNode(node, giveUpPatch);
  await announce(scene.outer, node, "Uncordoned", `passed over by the roll ${roll.id}`, "Warning");
}

/** Drains a wave's nodes together. One that is skipped meanwhile is left, and the others go on. */
export const drain: RollStep = async (scene, nodes, action) => {
  const { args, run, outer } = scene;
  const context = outer.within(0);
  const skipping = untilSkipped(context, nodes, args.namespace).catch(() => undefined);
  const leave = (node: Node): Promise<number> => leaveBalancers(context, scene, node);
  const manner = {
    together: true,
    patience: args.timeout,
    ...(run.usesBalancers && { balancers: { leave } }),
  };
  const { by_node: drains = [], findings, diff } = await drainNodes(context, nodes, args.drain, manner);
  context.stop("the drain has ended");
  const rest = await skipping;

  const troubled: Turn["troubled"] = {};
  const excused = new Set<Finding>();
  await scene.onEach(nodes, "drain", async (known) => {
    const own = drains.find((one) => one.node === nameOf(known))!;
    const note = (now: Node): Patch => notePatch(now, run.roll, entryOf(own, timeOf(outer)));
    const node = await scene.changeNode(known, note, outer.overtime(NOTE_SECONDS));
    if (rest) return;
    if (own.drained) return void scene.said.push(own.headline);
    const failure = failureIn(own.node, "drain", own.headline, own.findings);
    if (args.on_blocked !== "skip" || nodeRecordOf(node)?.phase !== "cordoned" || outer.signal.aborted)
      return void scene.failures.push(failure);
    await passOver(scene, node);
    troubled[own.node] = failure;
    // What held it up no longer stops the roll.
    for (const one of own.findings) excused.add(one);
    scene.said.push(`${own.headline}, so it is put back and passed over`);
  });
  if (rest) return rest.length > 0 ? drain(scene, rest, action) : undefined;
  scene.findings.push(...findings.map((one) => (excused.has(one) ? asWarning(one) : one)));
  scene.show(diff!);
  // Pods that do not get ready on an upgraded node may be why a drain was stuck.
  if (scene.failures.length === nodes.length && !outer.signal.aborted)
    await proveUpgrade(scene, SECOND_LOOK_SECONDS);
  return { turn: { troubled } };
};
