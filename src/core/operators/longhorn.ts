import { memo } from "../plan/scheduler/memo.ts";
import type { CustomObject } from "../snapshot/custom.ts";
import { groupBy, listed } from "../text.ts";
import { longhornGate } from "./gates.ts";
import { labelOf, objectOf, type Block, type Operator, type OperatorView } from "./operator.ts";

type Replica = CustomObject<"LonghornReplica">;

const COMPONENT = "longhorn.io/component";
const MANAGER = "instance-manager";
const COPIES_LAST = "block-for-eviction-if-contains-last-replica";
const DETACHES = "detach-manually-attached-volumes-when-cordoned";

/** A volume, and the node of each of its healthy replicas. */
type Copies = { name: string; nodes: string[] };

const knownCopies = new WeakMap<Replica[], Map<string, Copies[]>>();
const knownCrowded = new WeakMap<Replica[], Map<string | undefined, Replica[]>>();

function copiesOn(node: string, replicas: Replica[]): Copies[] {
  if (!knownCopies.has(replicas)) {
    const byNode = new Map<string, Copies[]>();
    const healthy = replicas.filter(({ spec }) => spec?.nodeID && !spec.failedAt && spec.healthyAt !== "");
    for (const [name, own] of groupBy(healthy, ({ spec }) => spec?.volumeName ?? "")) {
      const nodes = own.map(({ spec }) => spec!.nodeID!);
      for (const one of new Set(nodes)) memo(byNode, one, () => []).push({ name, nodes });
    }
    knownCopies.set(replicas, byNode);
  }
  return knownCopies.get(replicas)!.get(node) ?? [];
}

/**
 * The volumes that have no healthy replica on another node that is not cordoned. Without the Replica objects,
 * a volume with one replica is taken to have it where it is attached.
 */
function lastReplicasHere(view: OperatorView): Copies[] {
  const { pod, custom } = view;
  const here = pod.spec?.nodeName ?? "";
  const replicas = custom.LonghornReplica;
  if (!replicas?.length)
    return (custom.LonghornVolume ?? [])
      .filter(({ spec }) => spec?.numberOfReplicas === 1 && spec.dataLayout?.type !== "sharded")
      .filter(({ status }) => !status?.currentNodeID || status.currentNodeID === here)
      .map(({ metadata }) => ({ name: metadata.name, nodes: [here] }));
  // Longhorn rebuilds the missing replicas of an attached volume, and the roll's gate waits for that.
  const isRebuilding = ({ name, nodes }: Copies): boolean => {
    const { spec, status } = objectOf(view, "LonghornVolume", name) ?? {};
    return (spec?.numberOfReplicas ?? 1) > nodes.length && status?.state === "attached";
  };
  return copiesOn(here, replicas).filter(
    (copies) => copies.nodes.every((node) => node === here || view.isCordoned(node)) && !isRebuilding(copies),
  );
}

/** The nodes with an instance manager, and those whose own may be gone only until their uncordon. */
function countNodes({ companions, nodesOut }: OperatorView): number {
  return companions ? new Set([...companions.map(({ spec }) => spec?.nodeName), ...nodesOut]).size : Infinity;
}

/** By default Longhorn puts no two replicas of a volume on one node, so these have nowhere to be copied to. */
function crowdedHere(view: OperatorView): string[] {
  const replicas = view.custom.LonghornReplica ?? [];
  if (!knownCrowded.has(replicas)) {
    const nodes = countNodes(view);
    const placed = replicas.filter(({ spec }) => spec?.nodeID && !spec.failedAt);
    const crowded = [...groupBy(placed, ({ spec }) => spec?.volumeName).values()].filter(
      (own) => own.length >= nodes && new Set(own.map(({ spec }) => spec?.nodeID)).size === own.length,
    );
    knownCrowded.set(
      replicas,
      groupBy(crowded.flat(), ({ spec }) => spec?.nodeID),
    );
  }
  const here = knownCrowded.get(replicas)!.get(view.pod.spec?.nodeName) ?? [];
  return here.map(({ spec }) => spec?.volumeName ?? "");
}

/** What the node-drain-policy holds the node for. One that is not known counts as the default. */
function policyBlock(view: OperatorView): Block | undefined {
  const policy = objectOf(view, "LonghornSetting", "node-drain-policy")?.value;
  if (policy === "always-allow") return undefined;
  const runsOn = (name: string): boolean => {
    const { state, currentNodeID } = objectOf(view, "LonghornVolume", name)?.status ?? {};
    return state === "attached" && currentNodeID !== view.pod.spec?.nodeName;
  };
  const last = lastReplicasHere(view).filter(
    ({ name }) => policy !== "allow-if-replica-is-stopped" || runsOn(name),
  );
  const cause = `the node has the only healthy replica of the volume ${listed(last.map(({ name }) => name))}`;
  if (last.length > 0 && countNodes(view) < 2)
    return {
      cause: `${cause}, and Longhorn has no other node`,
      remedy:
        "add a Longhorn node and a second replica, or set Longhorn's node-drain-policy to always-allow and plan for the volume's downtime",
    };
  if (policy === "block-for-eviction") {
    const crowded = crowdedHere(view);
    if (crowded.length === 0) return undefined;
    return {
      cause: `its node-drain-policy copies every replica away first, and each other Longhorn node has one of the volume ${listed(crowded)} already`,
      remedy: `add a Longhorn node, or set Longhorn's node-drain-policy to ${COPIES_LAST}`,
    };
  }
  if (last.length === 0 || policy === COPIES_LAST) return undefined;
  const cordoned = [...new Set(last.flatMap(({ nodes }) => nodes))].filter(
    (node) => node !== view.pod.spec?.nodeName,
  );
  if (cordoned.length > 0)
    return {
      cause: `${cause}, as one on a cordoned node does not count`,
      remedy: `uncordon ${listed(cordoned)}, or set Longhorn's node-drain-policy to ${COPIES_LAST}`,
    };
  return {
    cause,
    remedy: `give that volume a second replica, or set Longhorn's node-drain-policy to ${COPIES_LAST}`,
  };
}

export const longhorn: Operator = {
  name: "Longhorn",
  gate: longhornGate,
  runs: (pod) => labelOf(pod, COMPONENT) === MANAGER,
  reads: ["LonghornVolume", "LonghornReplica", "LonghornSetting"],
  companions: ({ metadata }) => ({ label: COMPONENT, value: MANAGER, namespace: metadata.namespace }),
  perNode: true,

  lifts({ budget }, { custom }) {
    if (budget.spec?.selector?.matchLabels?.[COMPONENT] !== MANAGER) return undefined;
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
    if (held && byHand && objectOf(view, "LonghornSetting", DETACHES)?.value !== "true")
      return {
        cause: `the volume ${byHand.metadata.name} is attached to the node, and no pod's eviction would detach it`,
        remedy: `detach that volume in Longhorn, or turn on its setting ${DETACHES}`,
      };
    return held && policyBlock(view);
  },
};
