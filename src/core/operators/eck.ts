import { neverAllows } from "../drain/budgets.ts";
import { pathOf } from "../kube/objects.ts";
import { isFinished } from "../kube/pods.ts";
import { listed } from "../text.ts";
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

  blocks({ pod, companions = [], isUp }, held) {
    if (!held?.budget.metadata.name.endsWith("-es-default") || companions.length < 2) return undefined;
    const single = ["master", "data", "ingest"].find(
      (role) => companions.filter((one) => labelOf(one, `${PREFIX}/node-${role}`) === "true").length === 1,
    );
    const cluster = pathOf({ namespace: pod.metadata.namespace, name: labelOf(pod, CLUSTER) ?? "" });
    if (single)
      return {
        cause: `the cluster ${cluster} has only one ${single} node`,
        remedy: `on the Elasticsearch ${cluster}, add a ${single} node in spec.nodeSets, or set spec.podDisruptionBudget`,
      };
    const down = companions
      .filter((one) => !isFinished(one) && !isUp(one))
      .map(({ metadata }) => metadata.name);
    if (down.length === 0) return undefined;
    return {
      code: "BudgetExhausted",
      cause: `it lets only one pod be down, and ${listed(down)} is not ready`,
      remedy: `fix the pods of the Elasticsearch ${cluster} that are not ready`,
    };
  },
};
