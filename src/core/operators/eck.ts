import { neverAllows } from "../drain/budgets.ts";
import { pathOf } from "../kube/objects.ts";
import { eckGate } from "./gates.ts";
import { isOwnedBy, labelOf, objectOf, type Operator } from "./operator.ts";

const PREFIX = "elasticsearch.k8s.elastic.co";
const CLUSTER = `${PREFIX}/cluster-name`;

export const eck: Operator = {
  name: "ECK",
  gate: eckGate,
  runs: (pod) => labelOf(pod, CLUSTER) !== undefined,
  reads: ["Elasticsearch"],
  companions: (pod) => ({
    label: CLUSTER,
    value: labelOf(pod, CLUSTER) ?? "",
    namespace: pod.metadata.namespace,
  }),

  lifts(sums, view) {
    const cluster = labelOf(view.pod, CLUSTER);
    const isOwn =
      isOwnedBy(sums.budget, "Elasticsearch") || sums.budget.metadata.name === `${cluster}-es-default`;
    const isUsers = objectOf(view, "Elasticsearch", cluster)?.spec?.podDisruptionBudget !== undefined;
    return isOwn && !isUsers && neverAllows(sums)
      ? "lets one pod go whenever the cluster's health is green"
      : undefined;
  },

  blocks({ pod, companions = [] }, held) {
    if (!held?.budget.metadata.name.endsWith("-es-default") || companions.length < 2) return undefined;
    const single = ["master", "data", "ingest"].find(
      (role) => companions.filter((one) => labelOf(one, `${PREFIX}/node-${role}`) === "true").length === 1,
    );
    const cluster = pathOf({ namespace: pod.metadata.namespace, name: labelOf(pod, CLUSTER) ?? "" });
    if (!single) return undefined;
    return {
      cause: `the cluster ${cluster} has only one ${single} node`,
      remedy: `on the Elasticsearch ${cluster}, add a ${single} node in spec.nodeSets, or set spec.podDisruptionBudget`,
    };
  },
};
