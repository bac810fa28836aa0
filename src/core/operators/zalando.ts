import { labelOf, objectOf, type Operator } from "./operator.ts";

const CLUSTER = "cluster-name";

export const zalando: Operator = {
  name: "Zalando's Postgres operator",
  runs: (pod) => labelOf(pod, "application") === "spilo" && labelOf(pod, CLUSTER) !== undefined,
  reads: ["ZalandoCluster"],
  isPrimary: (pod) => ["master", "primary"].includes(labelOf(pod, "spilo-role") ?? ""),

  lifts({ budget }, view) {
    const cluster = labelOf(view.pod, CLUSTER);
    const { name } = budget.metadata;
    if (name.endsWith("-critical-op-pdb"))
      return "takes the pod out of it when its critical operation has ended";
    if (labelOf(budget, "application") !== "spilo" && name !== `postgres-${cluster}-pdb`) return undefined;
    const { numberOfInstances, maintenanceWindows = [] } =
      objectOf(view, "ZalandoCluster", cluster)?.spec ?? {};
    if (numberOfInstances === 1)
      return "deletes this only instance once the node is cordoned, so the database goes down";
    const when = maintenanceWindows.length > 0 ? ", but only within its maintenanceWindows" : "";
    return `moves the primary to another node once this one is cordoned${when}`;
  },
};
