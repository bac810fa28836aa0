import type { Tally } from "../drain/budgets.ts";
import { isOtherNodeFor } from "../drain/other-nodes.ts";
import type { ClusterFacts } from "../drain/cluster-facts.ts";
import type { Node, Pod } from "../kube/objects.ts";
import { controllerOf } from "../kube/pods.ts";
import type { ClusterState } from "../snapshot/state.ts";
import { groupBy } from "../text.ts";
import type { Directory } from "./directory.ts";
import { memo } from "./scheduler/memo.ts";

interface Known {
  directory: Directory;
  /** As they are when their turn comes. */
  nodes: Node[];
  nodesOut: Iterable<string>;
  now: number;
  budgetsOf: (pod: Pod) => Tally[];
  isUp: (pod: Pod) => boolean;
}

/** Answers the judgement's questions from a snapshot. */
export function surroundingsIn({ objects, custom = {} }: ClusterState, known: Known): ClusterFacts {
  const { directory, nodes, nodesOut, now, budgetsOf, isUp } = known;
  const nodesByName = new Map(nodes.map((node) => [node.metadata.name, node]));
  const autoscalers = groupBy(
    objects.HorizontalPodAutoscaler ?? [],
    ({ metadata, spec }) =>
      `${spec?.scaleTargetRef?.kind} ${metadata.namespace}/${spec?.scaleTargetRef?.name}`,
  );
  const podsByLabel = new Map<string, Map<string | undefined, Pod[]>>();
  return {
    now,
    nodesOut,
    custom,
    budgetsOf,
    isUp,
    isSimulated: true,
    isOrphan: directory.isOrphan,
    nodeOf: ({ spec }) => nodesByName.get(spec?.nodeName ?? ""),
    owner: (workload) => directory.owner(workload),
    autoscalerOf: ({ kind, namespace, name }) => autoscalers.get(`${kind} ${namespace}/${name}`)?.[0],
    jobOf: (pod) =>
      directory.get("Job", { namespace: pod.metadata.namespace, name: controllerOf(pod)?.name ?? "" }),
    claimsOf: (pod) => directory.claimsOf(pod),
    whyNoExtraPod: (pod) => directory.whyNoExtraPod(pod),
    podsWith({ label, value, namespace }) {
      const byValue = memo(podsByLabel, label, () =>
        groupBy(objects.Pod ?? [], ({ metadata }) => metadata.labels?.[label]),
      );
      return (byValue.get(value) ?? []).filter(
        ({ metadata }) => !namespace || metadata.namespace === namespace,
      );
    },
    volumeOf: (pod, claim) => directory.volumeOf(directory.claim(pod, claim)),
    isCordoned: (name) => Boolean(nodesByName.get(name)?.spec?.unschedulable),
    hasOtherNode: (pod, volumes) => nodes.some((node) => isOtherNodeFor(pod, node, volumes)),
    goTogether: (pod, other) => pod.spec?.nodeName === other.spec?.nodeName,
  };
}
