import type { Finding } from "../../core/findings/finding.ts";
import { titleOf, type Node } from "../../core/kube/objects.ts";
import { proofFrom } from "../../core/roll/canary.ts";
import { isVerifiedIn, nodeRecordOf } from "../../core/roll/node-record.ts";
import { diagnosePod, noEvidence } from "../../core/workloads/diagnosis.ts";
import type { Context } from "../../ports.ts";
import { OptionalReads } from "../shared/optional.ts";
import { Waiter } from "../shared/waiter.ts";
import { readEvidence } from "../workloads/read-evidence.ts";
import { nameOf } from "./members.ts";

/** A controller that has made no replacement by then is waiting for something else, such as the uncordon. */
const PLACEMENT_MS = 3000;

/**
 * Waits until the pods that replace a drained wave's, and that landed on upgraded nodes, are ready there.
 * Gives errors for those that are not after `seconds`.
 */
export async function waitForProof(
  context: Context,
  wave: Node[],
  roll: string,
  seconds: number,
): Promise<Finding[]> {
  const before = wave.flatMap((node) => nodeRecordOf(node)?.baseline?.workloads ?? []);
  if (before.length === 0) return [];
  const waiter = new Waiter(context, seconds);
  const nodes = await waiter.context.read.list("Node");
  const upgraded = new Set(nodes.filter((node) => isVerifiedIn(roll, node)).map(nameOf));
  if (upgraded.size === 0) return [];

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
