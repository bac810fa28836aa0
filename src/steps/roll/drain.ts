import { Stopped } from "../../core/errors.ts";
import { refTo, titleOf, type Node } from "../../core/kube/objects.ts";
import { ownerOf } from "../../core/kube/pods.ts";
import type { LogEntry } from "../../core/roll/node-log.ts";
import { isVerifiedIn, nodeRecordOf, putBackUntouchedPatch } from "../../core/roll/node-record.ts";
import { stepError } from "../../core/roll/step-error.ts";
import { groupBy } from "../../core/text.ts";
import { timeoutOf } from "../../options/drain-options.ts";
import { podsOn, type Context } from "../../ports.ts";
import { drainNodes, type NodeDrained } from "../drain/drain-nodes.ts";
import { archiveRoll } from "../record/archive.ts";
import { Alarm } from "../shared/alarm.ts";
import { announce } from "../shared/events.ts";
import { updateNode } from "../shared/update.ts";
import { drainOf, type Answer, type RunArgs, type RunStep } from "./args.ts";
import { getNode, joined, membersLeft, nameOf, noteOn, onNode, recordIn } from "./members.ts";
import { adding, changeRoll, loadRoll, timeOf } from "./store.ts";

const SKIP_POLL_MS = 2000;
const NOTE_SECONDS = 10;

/** Resolves once one of the nodes has been skipped. An account may get the roll's record, but not watch it. */
async function untilSkipped(context: Context, nodes: Node[], namespace: string): Promise<void> {
  const alarm = new Alarm(context);
  for (;;) {
    await alarm.wait(SKIP_POLL_MS);
    const skipped = (await loadRoll(context, namespace))?.skipped ?? [];
    if (nodes.some((node) => skipped.includes(nameOf(node)))) return;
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
async function passOver(context: Context, node: Node, drain: NodeDrained, args: RunArgs): Promise<Answer> {
  const name = nameOf(node);
  const roll = await changeRoll(context, args.namespace, args.run.id, adding("blocked", [name]));
  // Its log goes with its record.
  await archiveRoll(context, { namespace: args.namespace, roll, nodes: await context.read.list("Node") });
  await updateNode(context, node, putBackUntouchedPatch);
  await announce(context, node, "Uncordoned", `passed over by the roll ${args.run.id}`, "Warning");
  const { task, error } = stepError(name, "drain", drain.headline, drain.findings);
  return {
    msg: `${drain.headline}, so it is put back and passed over`,
    findings: [],
    troubled: { [name]: { task, error, state: "failed" } },
  };
}

async function conclude(outer: Context, node: Node, drain: NodeDrained, args: RunArgs): Promise<Answer> {
  const context = outer.within(args.timeout);
  if (drain.drained) return { msg: drain.headline, findings: [], passed: [drain.node] };
  const mayPassOver =
    args.on_blocked === "skip" && nodeRecordOf(node)?.phase === "cordoned" && !outer.signal.aborted;
  if (mayPassOver) return passOver(context, node, drain, args);
  return {
    msg: drain.headline,
    findings: [],
    errors: [stepError(drain.node, "drain", drain.headline, drain.findings)],
  };
}

/** Drains a wave's nodes together. One that is skipped meanwhile is left, and the others go on. */
export const drainWave: RunStep = async (outer, args, roll) => {
  const members = await membersLeft(outer.within(args.timeout), args, roll);
  const nodes = members.nodes.filter((node) => !isVerifiedIn(roll.id, node));
  if (nodes.length === 0) return members.gone;
  for (const node of nodes) recordIn(node, args, "cordoned", "upgrading");

  const options = drainOf(args);
  const context = outer.within(timeoutOf(options));
  let wasSkipped = false;
  untilSkipped(context, nodes, args.namespace).then(
    () => {
      wasSkipped = true;
      context.stop(new Stopped("signal", "a node was skipped"));
    },
    () => undefined,
  );
  const owners = await ownersOn(context, nodes);
  const {
    by_node = [],
    findings,
    pods,
    diff,
  } = await drainNodes(context, nodes, options, { together: true });
  context.stop(new Stopped("signal", "the drain has ended"));

  const noting = outer.overtime(NOTE_SECONDS);
  const answers = by_node.map((drain, index) =>
    onNode(nodes[index]!, "drain", async () => {
      const node = await noteOn(
        noting,
        await getNode(noting, drain.node),
        roll.id,
        entryOf(outer, drain, owners),
      );
      return wasSkipped ? { msg: "", findings: [] } : conclude(outer, node, drain, args);
    }),
  );
  const answer = joined([members.gone, ...(await Promise.all(answers))]);
  if (wasSkipped)
    return drainWave(outer, args, (await loadRoll(outer.within(args.timeout), args.namespace)) ?? roll);
  // What held up a node that is passed over no longer stops the roll.
  const passedOver = new Set(
    by_node.filter(({ node }) => answer.troubled?.[node]).flatMap((drain) => drain.findings),
  );
  const remarks = findings.map((one) =>
    passedOver.has(one) ? { ...one, severity: "warning" as const } : one,
  );
  return { ...answer, pods, diff, findings: [...answer.findings, ...remarks] };
};
