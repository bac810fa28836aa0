import type { CustomObject } from "../snapshot/custom.ts";
import { groupBy, listed } from "../text.ts";
import { longhornGate } from "./gates.ts";
import { labelOf, objectOf, type Operator, type OperatorView } from "./operator.ts";

type Replica = CustomObject<"LonghornReplica">;

const known = new WeakMap<Replica[], Replica[]>();

/** The replicas of the volumes whose healthy replicas are all on one node. */
function lastReplicas(replicas: Replica[]): Replica[] {
  const healthy = replicas.filter(({ spec }) => spec?.nodeID && !spec.failedAt && spec.healthyAt !== "");
  const last = [...groupBy(healthy, ({ spec }) => spec?.volumeName).values()]
    .filter((own) => own.every(({ spec }) => spec?.nodeID === own[0].spec?.nodeID))
    .map(([first]) => first);
  known.set(replicas, last);
  return last;
}

/** The other policies let the last replica go, or copy it to another node first. */
function keepsLastReplica(view: OperatorView): boolean {
  const policy = objectOf(view, "LonghornSetting", "node-drain-policy")?.value;
  return !policy || policy === "block-if-contains-last-replica";
}

/** Without the Replica objects, a volume with one replica is taken to have it where it is attached. */
function lastReplicasHere(view: OperatorView): string[] {
  const { pod, custom } = view;
  const replicas = custom.LonghornReplica;
  if (!replicas?.length)
    return (custom.LonghornVolume ?? [])
      .filter(({ spec }) => spec?.numberOfReplicas === 1)
      .filter(({ status }) => !status?.currentNodeID || status.currentNodeID === pod.spec?.nodeName)
      .map(({ metadata }) => metadata.name);
  // Longhorn rebuilds the missing replicas of an attached volume, and the roll's gate waits for that.
  const isRebuilding = (name: string): boolean => {
    const { spec, status } = objectOf(view, "LonghornVolume", name) ?? {};
    return (spec?.numberOfReplicas ?? 1) > 1 && status?.state === "attached";
  };
  return (known.get(replicas) ?? lastReplicas(replicas))
    .filter(({ spec }) => spec?.nodeID === pod.spec?.nodeName)
    .map(({ spec }) => spec?.volumeName ?? "")
    .filter((name) => !isRebuilding(name));
}

export const longhorn: Operator = {
  name: "Longhorn",
  gate: longhornGate,
  runs: (pod) => labelOf(pod, "longhorn.io/component") === "instance-manager",
  reads: ["LonghornVolume", "LonghornReplica", "LonghornSetting"],
  perNode: true,

  lifts({ budget }, { custom }) {
    if (budget.spec?.selector?.matchLabels?.["longhorn.io/component"] !== "instance-manager")
      return undefined;
    const unless = custom.LonghornVolume?.length ? "" : ", unless the node has a volume's last replica";
    return `deletes it after the cordon, once no volume is attached to the node${unless}`;
  },

  blocks(view, held) {
    const byHand = view.custom.LonghornVolume?.find(
      ({ status }) =>
        status?.state === "attached" &&
        status.currentNodeID === view.pod.spec?.nodeName &&
        status.kubernetesStatus &&
        !status.kubernetesStatus.pvName,
    );
    if (held && byHand)
      return {
        cause: `the volume ${byHand.metadata.name} is attached to the node, and no pod's eviction would detach it`,
        remedy: "detach that volume in Longhorn",
      };
    const last = held && keepsLastReplica(view) ? lastReplicasHere(view) : [];
    if (last.length === 0) return undefined;
    return {
      cause: `the node has the only healthy replica of the volume ${listed(last)}`,
      remedy:
        "give that volume a second replica, or set Longhorn's node-drain-policy to block-for-eviction-if-contains-last-replica",
    };
  },
};
