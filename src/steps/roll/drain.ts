import { Stopped } from "../../core/errors.ts";
import type { Finding } from "../../core/findings/finding.ts";
import { nameOf, refTo, titleOf, type Node } from "../../core/kube/objects.ts";
import { ownerOf } from "../../core/kube/pods.ts";
import type { Turn } from "../../core/roll/machine.ts";
import { giveUpPatch } from "../../core/roll/moves.ts";
import type { LogEntry } from "../../core/roll/node-log.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import { failureIn } from "../../core/roll/verdict.ts";
import { groupBy } from "../../core/text.ts";
import { podsOn, type Context } from "../../ports.ts";
import { drainNodes, type NodeDrained } from "../drain/drain-nodes.ts";
import { archiveRoll } from "../record/archive.ts";
import { Alarm } from "../shared/alarm.ts";
import { announce } from "../shared/events.ts";
import { leaveBalancers } from "./balancers.ts";
import { proveUpgrade } from "./canary.ts";
import { changeNode, drainOf, joined, noteOn, NOTHING, onEach, type RollStep, type Scene } from "./scene.ts";
import { adding, changeRoll, loadRoll, readStateOf, timeOf } from "./store.ts";

const SKIP_POLL_MS = 2000;
const NOTE_SECONDS = 10;
/** A drain that has failed has done the waiting already. */
const SECOND_LOOK_SECONDS = 1;

/** Resolves once one of the nodes has been skipped. An account may get the roll's record, but not watch it. */
async function untilSkipped(context: Context, nodes: Node[], namespace: string): Promise<string[]> {
  const alarm = new Alarm(context);
  for (;;) {
    await alarm.wait(SKIP_POLL_MS);
    const skipped = (await loadRoll(context, namespace))?.skipped ?? [];
    if (nodes.some((node) => skipped.includes(nameOf(node)))) return skipped;
  }
}

/** `owners` has the title of each pod's workload, by the pod's UID. */
function entryOf(
  context: Context,
  { drained, evicted, surges, findings }: NodeDrained,
  owners: Map<string, string>,
): LogEntry {
  const byOwner = [...groupBy(evicted, (pod) => owners.get(pod.uid) ?? titleOf({ kind: "Pod", ...pod }))];
  const stops = byOwner.map(
    ([title, pods]) => [title, Math.max(...pods.map((pod) => pod.stop_seconds ?? 0))] as const,
  );
  return {
    times: drained ? { drained: timeOf(context) } : {},
    evicted: Object.fromEntries(byOwner.map(([title, pods]) => [title, pods.length])),
    stopSeconds: stops.length > 0 ? Object.fromEntries(stops) : undefined,
    surges: surges.map((deployment) => titleOf({ kind: "Deployment", ...deployment })),
    findings,
  };
}

async function ownersOn({ read }: Context, nodes: Node[]): Promise<Map<string, string>> {
  const pods = (await Promise.all(nodes.map((node) => read.list("Pod", podsOn(nameOf(node)))))).flat();
  return new Map(pods.map((pod) => [pod.metadata.uid, titleOf(ownerOf(pod) ?? refTo("Pod", pod))]));
}

/** With on_blocked: skip, a node that is untouched goes back into service, and the roll goes on without it. */
async function passOver(context: Context, { args, run }: Scene, node: Node): Promise<void> {
  const roll = await changeRoll(context, args.namespace, run.roll, adding("blocked", [nameOf(node)]));
  // Its log goes with its record.
  await archiveRoll(context, args.namespace, {
    ...(await readStateOf(context, roll)),
    status: "running",
  });
  await changeNode(context, node, giveUpPatch);
  await announce(context, node, "Uncordoned", `passed over by the roll ${roll.id}`, "Warning");
}

/** Drains a wave's nodes together. One that is skipped meanwhile is left, and the others go on. */
export const drainWave: RollStep = async (outer, scene, nodes, action) => {
  const { args, run } = scene;
  const context = outer.within(0);
  let skipped: string[] = [];
  untilSkipped(context, nodes, args.namespace).then(
    (names) => {
      skipped = names;
      context.stop(new Stopped("signal", "a node was skipped"));
    },
    () => undefined,
  );
  const owners = await ownersOn(context.within(args.timeout), nodes);
  const balancers = run.usesBalancers
    ? { leave: (node: Node): Promise<number> => leaveBalancers(context, scene, node) }
    : undefined;
  const drained = await drainNodes(context, nodes, drainOf(args), {
    together: true,
    balancers,
    patience: args.timeout,
  });
  context.stop(new Stopped("signal", "the drain has ended"));
  const drains = new Map(drained.by_node?.map((one) => [one.node, one]));
  const noting = outer.overtime(NOTE_SECONDS);
  const troubled: Turn["troubled"] = {};

  const answer = await onEach(nodes, "drain", async (known) => {
    const drain = drains.get(nameOf(known))!;
    const node = await noteOn(noting, known, run.roll.id, entryOf(outer, drain, owners));
    if (drain.drained || skipped.length > 0) return { msg: drain.headline, findings: [] };
    const failure = failureIn(drain.node, "drain", drain.headline, drain.findings);
    if (args.on_blocked !== "skip" || nodeRecordOf(node)?.phase !== "cordoned" || outer.signal.aborted)
      return { ...NOTHING, failures: [failure] };
    await passOver(outer.within(args.timeout), scene, node);
    troubled[drain.node] = failure;
    return { msg: `${drain.headline}, so it is put back and passed over`, findings: [] };
  });
  if (skipped.length > 0) {
    const rest = nodes.filter((node) => !skipped.includes(nameOf(node)));
    return rest.length > 0 ? drainWave(outer, scene, rest, action) : NOTHING;
  }
  // What held up a node that is passed over no longer stops the roll.
  const excused = new Set(Object.keys(troubled).flatMap((name) => drains.get(name)!.findings));
  const findings = drained.findings.map((one): Finding =>
    excused.has(one) ? { ...one, severity: "warning" } : one,
  );
  // Pods that do not get ready on an upgraded node may be why a drain was stuck.
  const isStuck = answer.failures?.length === nodes.length && !outer.signal.aborted;
  const unproven = isStuck ? await proveUpgrade(outer, scene, SECOND_LOOK_SECONDS) : NOTHING;
  return { ...joined([answer, { msg: "", findings, diff: drained.diff }, unproven]), turn: { troubled } };
};
