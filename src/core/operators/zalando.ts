import { pathOf, type Pod } from "../kube/objects.ts";
import { isFinished } from "../kube/pods.ts";
import { labelOf, objectOf, type Operator, type OperatorView } from "./operator.ts";

const CLUSTER = "cluster-name";

/** The cluster's label is also on its poolers and its backups. */
function isInstance(pod: Pod): boolean {
  return labelOf(pod, "application") === "spilo" && labelOf(pod, CLUSTER) !== undefined;
}

function isPrimary(pod: Pod): boolean {
  return ["master", "primary"].includes(labelOf(pod, "spilo-role") ?? "");
}

function replicasOf({ pod, companions }: OperatorView): Pod[] | undefined {
  return companions?.filter(
    (one) => isInstance(one) && !isFinished(one) && one.metadata.name !== pod.metadata.name,
  );
}

function isAlone(view: OperatorView): boolean {
  const wanted = objectOf(view, "ZalandoCluster", labelOf(view.pod, CLUSTER))?.spec?.numberOfInstances;
  return wanted === undefined ? replicasOf(view)?.length === 0 : wanted === 1;
}

export const zalando: Operator = {
  name: "Zalando's Postgres operator",
  runs: isInstance,
  reads: ["ZalandoCluster"],
  companions: (pod) => ({
    label: CLUSTER,
    value: labelOf(pod, CLUSTER) ?? "",
    namespace: pod.metadata.namespace,
  }),
  isPrimary,

  lifts({ budget }, view) {
    const cluster = labelOf(view.pod, CLUSTER);
    const { name } = budget.metadata;
    if (name.endsWith("-critical-op-pdb"))
      return "takes the pod out of it when its critical operation has ended";
    if (labelOf(budget, "application") !== "spilo" && name !== `postgres-${cluster}-pdb`) return undefined;
    const { maintenanceWindows = [] } = objectOf(view, "ZalandoCluster", cluster)?.spec ?? {};
    if (isAlone(view))
      return "deletes this only instance once the node is cordoned, so the database goes down";
    const when = maintenanceWindows.length > 0 ? ", but only within its maintenanceWindows" : "";
    return `moves the primary to another node once this one is cordoned${when}`;
  },

  blocks(view, held) {
    const { pod, isUp } = view;
    const replicas = held && isPrimary(pod) && !isAlone(view) ? replicasOf(view) : undefined;
    if (!replicas) return undefined;
    const cluster = pathOf({ namespace: pod.metadata.namespace, name: labelOf(pod, CLUSTER) ?? "" });
    if (replicas.every(({ spec }) => spec?.nodeName === pod.spec?.nodeName) && !view.hasOtherNode())
      return {
        cause: "there is no other node for a replica to take over on",
        remedy:
          "add a node, or turn off the operator's enable_pod_disruption_budget and plan for the downtime",
      };
    if (replicas.some(isUp)) return undefined;
    return {
      code: "BudgetExhausted",
      cause: `the cluster ${cluster} has no ready replica to switch over to`,
      remedy: `fix the replicas of the postgresql ${cluster}`,
    };
  },
};
