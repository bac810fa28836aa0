import type { BuiltInGate } from "../gates/gate.ts";
import { pathOf, type Pod } from "../kube/objects.ts";
import { isActive, isFinished, isHealthy } from "../kube/pods.ts";
import type { CustomObject } from "../snapshot/custom.ts";
import { patroniStatusIn, type PatroniStatus } from "./patroni.ts";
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

const leads = ({ role = "" }: PatroniStatus): boolean =>
  ["master", "primary", "standby_leader"].includes(role);

/** Its pods have no readiness probe, so Ready says little. */
function troubleOf(pod: Pod, status: PatroniStatus | undefined): string | undefined {
  if (!isHealthy(pod)) return "is not ready";
  if (!status) return "has no status from Patroni";
  if (status.state !== "running") return `is ${status.state}`;
  // Patroni tells of streaming since 3.0.4.
  const tells = !/^([12]\.|3\.0\.[0-3]$)/.test(status.version ?? "");
  return tells && !leads(status) && status.replication_state !== "streaming" ? "is not streaming" : undefined;
}

const gate: BuiltInGate = {
  name: "zalando",
  resource: { api_version: "acid.zalan.do", kind: "postgresql" },
  podLabels: { application: "spilo" },
  check(object, all) {
    const { metadata, spec, status } = object as unknown as CustomObject<"ZalandoCluster">;
    const wanted = spec?.numberOfInstances ?? 1;
    if (metadata.deletionTimestamp || wanted === 0) return {};
    if (status?.PostgresClusterStatus !== "Running")
      return { why: `status.PostgresClusterStatus is ${status?.PostgresClusterStatus || "not set"}` };
    const members = all
      .filter((pod) => pod.metadata.namespace === metadata.namespace && isActive(pod))
      .filter((pod) => labelOf(pod, CLUSTER) === metadata.name)
      .map((pod) => ({ pod, status: patroniStatusIn(pod.metadata.annotations?.status) }));
    if (members.length < wanted) return { why: `it has ${members.length} of its ${wanted} pods` };
    const troubles = members.flatMap(({ pod, status }) => {
      const trouble = troubleOf(pod, status);
      return trouble ? `${pod.metadata.name} ${trouble}` : [];
    });
    if (troubles.length > 0) return { why: troubles.join(", ") };
    const primaries = members.filter(({ status }) => status && leads(status)).length;
    return primaries === 1 ? {} : { why: `it has ${primaries} primaries` };
  },
};

export const zalando: Operator = {
  name: "Zalando's Postgres operator",
  gate,
  runs: isInstance,
  reads: ["ZalandoCluster"],
  companions: (pod) => ({
    label: CLUSTER,
    value: labelOf(pod, CLUSTER) ?? "",
    namespace: pod.metadata.namespace,
  }),
  isPrimary,
  cureForDelay:
    "it tries a switchover only when it sees the cordon, so read its log, uncordon the node, and run again",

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
