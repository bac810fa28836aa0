import { pathOf, type Pod } from "../kube/objects.ts";
import { isFinished, isJobPod } from "../kube/pods.ts";
import { listed } from "../text.ts";
import { cloudNativePgGate } from "./gates.ts";
import { isOwnedBy, labelOf, objectOf, siblingsAreCordoned, type Operator } from "./operator.ts";

const CLUSTER = "cnpg.io/cluster";

function isPrimary(pod: Pod): boolean {
  return (labelOf(pod, "cnpg.io/instanceRole") ?? labelOf(pod, "role")) === "primary";
}

/** The cluster's label is also on its poolers and its Jobs. */
function isInstance(pod: Pod): boolean {
  if (labelOf(pod, CLUSTER) === undefined || isJobPod(pod)) return false;
  return isOwnedBy(pod, "Cluster") || labelOf(pod, "cnpg.io/instanceRole") !== undefined;
}

function clusterOf(pod: Pod): string {
  return pathOf({ namespace: pod.metadata.namespace, name: labelOf(pod, CLUSTER) ?? "" });
}

export const cloudNativePG: Operator = {
  name: "CloudNativePG",
  gate: cloudNativePgGate,
  runs: isInstance,
  reads: ["CloudNativePGCluster"],
  companions: (pod) => ({
    label: CLUSTER,
    value: labelOf(pod, CLUSTER) ?? "",
    namespace: pod.metadata.namespace,
  }),
  isPrimary,
  needsSiblingsElsewhere: true,

  lifts: ({ budget }, { pod }) =>
    budget.metadata.name === `${labelOf(pod, CLUSTER)}-primary`
      ? "switches the primary over to a replica once the node is cordoned"
      : undefined,

  blocks(view, held) {
    const { pod, companions, isUp } = view;
    if (!held || !companions) return undefined;
    const instances = companions.filter((one) => isInstance(one) && !isFinished(one));
    const wanted = objectOf(view, "CloudNativePGCluster", labelOf(pod, CLUSTER))?.spec?.instances;
    if ((wanted ?? instances.length) < 2)
      return {
        cause: `the cluster ${clusterOf(pod)} has one instance, so there is no replica to switch over to`,
        remedy: `on the Cluster ${clusterOf(pod)}, raise spec.instances to 2${view.hasOtherNode() ? "" : " and add a node for it"}, or set spec.enablePDB: false and plan for its downtime`,
      };
    if (instances.every(({ spec }) => spec?.nodeName === pod.spec?.nodeName) && !view.hasOtherNode())
      return {
        cause: "there is no other node for a replica to take over on",
        remedy: `add a node, or set spec.enablePDB: false on the Cluster ${clusterOf(pod)} and plan for its downtime`,
      };
    const replicas = instances.filter(({ metadata }) => metadata.name !== pod.metadata.name);
    if (replicas.length > 0 && replicas.every(view.staysCordoned))
      return siblingsAreCordoned(replicas.map(({ spec }) => spec?.nodeName ?? ""));
    const down = instances.filter((one) => !isUp(one)).map(({ metadata }) => metadata.name);
    if (down.length === 0) return undefined;
    return {
      code: "BudgetExhausted",
      cause: `it switches over only when every instance is ready, and ${listed(down)} is not`,
      remedy: `fix the instances of the Cluster ${clusterOf(pod)} that are not ready`,
    };
  },
};
