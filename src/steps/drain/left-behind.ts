import { judgePod } from "../../core/drain/judge.ts";
import { filterPod } from "../../core/drain/pod-rules.ts";
import { whyItReturns } from "../../core/drain/returns.ts";
import type { Node, Pod } from "../../core/kube/objects.ts";
import { isFinished } from "../../core/kube/pods.ts";
import { podPolicyOf, type DrainOptions } from "../../options/drain-options.ts";
import type { Context } from "../../ports.ts";
import { OptionalReads } from "../shared/optional.ts";
import { FactsReader } from "./read-facts.ts";

const isOrphan = (): boolean => false;

/** Those of a node's pods that a drain with these options will try to evict. */
export function podsToMove(pods: Pod[], options: DrainOptions, now: number): Pod[] {
  const policy = podPolicyOf(options);
  return pods.filter((pod) => filterPod(pod, policy, { now, isOrphan }).action !== "skip");
}

/**
 * Those of a drained node's pods that should not run there. One that returns to the cordoned node does not count,
 * if it may go down with it. `wave` are the nodes that go down at the same time.
 */
export async function podsThatShouldHaveGone(
  context: Context,
  node: Node,
  all: Pod[],
  options: DrainOptions,
  wave: Node[] = [],
): Promise<Pod[]> {
  const { read, clock } = context;
  const pods = podsToMove(all, options, clock.now()).filter((pod) => !isFinished(pod));
  if (pods.length === 0) return pods;

  const optional = new OptionalReads();
  const budgets = await optional.attempt("PodDisruptionBudget", "", () => read.list("PodDisruptionBudget"));
  const reader = new FactsReader({
    nodes: [node, ...wave],
    budgets: () => budgets,
    optional,
    isOrphan,
  });
  const policy = podPolicyOf(options);
  const stays = await Promise.all(
    pods.map(async (pod) => {
      // It may be the last pod of one that returns, on its way out, so it is judged as if it were staying.
      const staying = { ...pod, metadata: { ...pod.metadata, deletionTimestamp: undefined } };
      const around = await reader.read(context, staying);
      const hasReturned = whyItReturns(staying, { ...around, nodeOf: () => untainted(node) }) !== undefined;
      return hasReturned && judgePod(staying, policy, { ...around, hasReturned }).when === "stays";
    }),
  );
  return pods.filter((_, index) => !stays[index]);
}

/** A pod that is on the node has got past its taints, whatever they are by now. */
function untainted(node: Node): Node {
  return { ...node, spec: { ...node.spec, taints: [] } };
}
