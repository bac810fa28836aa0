import type { Finding } from "../../core/findings/finding.ts";
import { nameOf, titleOf, type Node } from "../../core/kube/objects.ts";
import { proofFrom } from "../../core/roll/canary.ts";
import { giveUpPatch } from "../../core/roll/moves.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { failureIn } from "../../core/roll/verdict.ts";
import { listed } from "../../core/text.ts";
import { diagnosePod, noEvidence } from "../../core/workloads/diagnosis.ts";
import type { Context } from "../../ports.ts";
import { announce } from "../shared/events.ts";
import { OptionalReads } from "../shared/optional.ts";
import { Waiter } from "../shared/waiter.ts";
import { readEvidence } from "../workloads/read-evidence.ts";
import { changeNode, stops, waveIn, type Answer, type Scene } from "./scene.ts";

/** A controller that has made no replacement by then is waiting for something else, such as the uncordon. */
const PLACEMENT_MS = 3000;

/**
 * Waits until the pods that replace a drained wave's, and that landed on upgraded nodes, are ready there.
 * Gives errors for those that are not after `seconds`.
 */
async function waitForProof(
  context: Context,
  wave: Node[],
  roll: RollRecord,
  seconds: number,
): Promise<Finding[]> {
  const before = wave.flatMap((node) => nodeRecordOf(node)?.baseline?.workloads ?? []);
  const back = Object.entries(roll.copies ?? {}).filter(
    ([, { phase }]) => phase === "verified" || phase === "done",
  );
  const upgraded = new Set(back.map(([name]) => name));
  if (before.length === 0 || upgraded.size === 0) return [];
  const waiter = new Waiter(context, seconds);

  const namespaces = [...new Set(before.map(({ namespace }) => namespace))];
  const views = await Promise.all(namespaces.map((namespace) => waiter.watch("Pod", { namespace })));
  const patience = context.clock.now() + PLACEMENT_MS;
  const { look } = await waiter.until(() => {
    const pods = views.flatMap(({ items }) => [...items.values()]);
    const { unready, unplaced } = proofFrom(pods, before, upgraded);
    const waiting = [
      ...unready.map(({ pod }) => ({
        name: titleOf({ kind: "Pod", ...pod.metadata }),
        reason: `not ready on ${pod.spec?.nodeName}`,
      })),
      ...(context.clock.now() < patience ? unplaced : []).map((workload) => ({
        name: titleOf(workload),
        reason: "its replacement has no node yet",
      })),
    ];
    return { headline: "Waiting for the evicted pods to get ready on upgraded nodes", waiting, unready };
  });

  const pods = look.unready.map(({ pod }) => pod);
  const evidence =
    pods.length > 0
      ? await waiter.explain((late) => readEvidence(late, namespaces, pods, new OptionalReads()))
      : undefined;
  return waiter.conclude(
    { kind: "Workload", name: "*" },
    look.unready.flatMap(({ pod, workload }) =>
      diagnosePod(pod, titleOf(workload), evidence ?? noEvidence).map((one) => ({
        ...one,
        workload: { kind: workload.kind, namespace: workload.namespace, name: workload.name },
        node: pod.spec?.nodeName,
      })),
    ),
  );
}

/** An upgrade that breaks pods must reach no further node, and the room of those that are drained is needed. */
export async function proveUpgrade(outer: Context, scene: Scene, seconds: number): Promise<Answer> {
  const wave = waveIn(scene);
  const findings = await waitForProof(outer, wave, scene.run.roll, seconds);
  outer.signal.throwIfAborted();
  if (!stops({ findings }, scene.args)) return { msg: "", findings };
  const context = outer.within(scene.args.timeout);
  const untouched = wave.filter((node) => nodeRecordOf(node)?.phase === "cordoned");
  const why = "pods do not get ready on an upgraded node";
  for (const node of untouched) {
    await changeNode(context, node, giveUpPatch);
    await announce(context, node, "Uncordoned", `put back, as ${why}`, "Warning");
  }
  const back = untouched.length > 0 ? `; put back untouched: ${listed(untouched.map(nameOf))}` : "";
  const failure = failureIn(undefined, "upgrade", `${why}, so no further node is upgraded${back}`, findings);
  return { msg: "", findings, failures: [failure] };
}
