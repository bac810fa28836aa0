import { createHash } from "node:crypto";
import { isReady, type Manifest } from "../../sandbox/api.ts";
import type { Cluster } from "../cluster.ts";
import { podTemplate } from "../manifests.ts";
import { Controller, ownedBy } from "./controller.ts";
import { installKinds } from "./kinds.ts";

export interface LonghornOptions {
  /** The nodes that get an instance manager. */
  nodes: string[];
  namespace?: string;
  /** How long a replica takes to rebuild, once its node is uncordoned and has its instance manager. */
  rebuildMs?: number;
}

interface Replica {
  object: Manifest;
  node: string;
  failedAt: string;
  rebuildingSince?: number;
}

interface Volume {
  object: Manifest;
  claim: string;
  replicas: Replica[];
  attachedTo?: string;
}

const managerOf = (node: string): string =>
  `instance-manager-${createHash("sha256").update(node).digest("hex").slice(0, 32)}`;

const labelsOn = (node: string): Record<string, string> => ({
  "longhorn.io/component": "instance-manager",
  "longhorn.io/instance-manager-type": "aio",
  "longhorn.io/managed-by": "longhorn-manager",
  "longhorn.io/node": node,
});

const healthyOf = ({ replicas }: Volume): Replica[] => replicas.filter(({ failedAt }) => !failedAt);

/** Behaves in a drain as Longhorn does under its default policy, block-if-contains-last-replica. */
export class Longhorn {
  /** The most replicas that any one volume lacked at once. */
  mostReplicasLost = 0;
  private readonly cluster: Cluster;
  private readonly controller: Controller;
  private readonly options: Required<LonghornOptions>;
  private readonly volumes: Volume[] = [];
  /** The pods that may use the volumes. */
  private readonly users: Controller;

  static async start(cluster: Cluster, options: LonghornOptions): Promise<Longhorn> {
    const { nodes, namespace = cluster.namespace, rebuildMs = 1000 } = options;
    await installKinds(cluster, "Volume", "Replica", "InstanceManager");
    const longhorn = new Longhorn(cluster, { nodes, namespace, rebuildMs });
    const managers = await Promise.all(
      nodes.map((nodeID) =>
        cluster.create({
          kind: "InstanceManager",
          metadata: { name: managerOf(nodeID), namespace, labels: labelsOn(nodeID) },
          spec: { nodeID, type: "aio" },
        }),
      ),
    );
    await longhorn.users.run(async () => {
      for (const volume of longhorn.volumes) await longhorn.keepVolume(volume);
    });
    await longhorn.controller.run(async () => {
      for (const manager of managers) await longhorn.keepManager(manager);
    });
    for (const { metadata } of managers)
      await cluster.waitFor(
        ["PodDisruptionBudget", metadata.name, namespace],
        ({ status }) => status.currentHealthy === 1,
      );
    return longhorn;
  }

  private constructor(cluster: Cluster, options: Required<LonghornOptions>) {
    this.cluster = cluster;
    this.options = options;
    this.controller = new Controller(cluster, options.namespace);
    this.users = new Controller(cluster, cluster.namespace);
  }

  /** Binds a claim of this name, in the test's namespace, to a volume with a replica on each of `nodes`. */
  async volume(claim: string, nodes: string[]): Promise<Manifest> {
    const { cluster } = this;
    const { namespace } = this.options;
    const name = cluster.unique(`pvc-${claim}`);
    const csi = { driver: "driver.longhorn.io", volumeHandle: name };
    const kubernetesStatus = { pvName: name, pvcName: claim, namespace: cluster.namespace };
    const object = await cluster.create({
      kind: "Volume",
      metadata: { name, namespace },
      spec: { numberOfReplicas: nodes.length },
      status: { state: "detached", robustness: "unknown", kubernetesStatus },
    });
    const addReplica = async (node: string, index: number): Promise<Replica> => {
      const labels = { longhornvolume: name, longhornnode: node };
      const replica = await cluster.create({
        kind: "Replica",
        metadata: { name: `${name}-r-${index}`, namespace, labels },
        spec: { volumeName: name, nodeID: node, healthyAt: object.metadata.creationTimestamp, failedAt: "" },
      });
      return { object: replica, node, failedAt: "" };
    };
    this.volumes.push({ object, claim, replicas: await Promise.all(nodes.map(addReplica)) });
    await cluster.pvc({
      name: claim,
      volume: await cluster.pv({ name, labels: cluster.lane, spec: { csi } }),
    });
    return object;
  }

  private isServing(node: string): boolean {
    const pod = this.controller.pod(managerOf(node));
    return pod !== undefined && isReady(pod);
  }

  private async keepManager(manager: Manifest): Promise<void> {
    const { cluster, controller } = this;
    const { name, namespace, labels } = manager.metadata;
    const node: string = manager.spec.nodeID;
    const isCordoned = controller.isCordoned(node);
    if (!controller.pod(name) && !isCordoned) {
      const { metadata, spec } = podTemplate({ labels }, undefined);
      await cluster.create({
        kind: "Pod",
        metadata: { ...metadata, name, namespace, ownerReferences: ownedBy(manager) },
        spec: { ...spec, nodeName: node, restartPolicy: "Never" },
      });
    }
    // A replica on a cordoned node is no other replica.
    const needsIt = (volume: Volume): boolean =>
      volume.attachedTo === node ||
      (healthyOf(volume).some((replica) => replica.node === node) &&
        healthyOf(volume).every((replica) => controller.isCordoned(replica.node)));
    const isGuarded = this.isServing(node) && (!isCordoned || this.volumes.some(needsIt));
    if (isGuarded === controller.hasBudget(name)) return;
    if (!isGuarded) return cluster.delete(["PodDisruptionBudget", name, namespace]);
    await cluster.create({
      kind: "PodDisruptionBudget",
      metadata: { name, namespace },
      spec: { minAvailable: 1, selector: { matchLabels: labels } },
    });
  }

  private async keepVolume(volume: Volume): Promise<void> {
    const usesIt = ({ spec }: Manifest): boolean =>
      spec.nodeName &&
      spec.volumes?.some((one: Manifest) => one.persistentVolumeClaim?.claimName === volume.claim);
    const node: string | undefined = this.users.allPods().find(usesIt)?.spec.nodeName;
    volume.attachedTo = node;
    // Nothing is written to a detached volume, so its replicas neither fall behind nor rebuild.
    if (node) for (const replica of volume.replicas) this.follow(replica);
    const healthy = healthyOf(volume).length;
    const lost = volume.replicas.length - healthy;
    this.mostReplicasLost = Math.max(this.mostReplicasLost, lost);
    const robustness = healthy === 0 ? "faulted" : !node ? "unknown" : lost > 0 ? "degraded" : "healthy";
    await this.controller.keep(volume.object, {
      status: { state: node ? "attached" : "detached", currentNodeID: node ?? "", robustness },
    });
    for (const { object, failedAt } of volume.replicas) {
      const currentState = node && !failedAt ? "running" : "stopped";
      await this.controller.keep(object, { spec: { failedAt }, status: { currentState } });
    }
  }

  private follow(replica: Replica): void {
    if (!this.isServing(replica.node)) {
      replica.failedAt ||= new Date().toISOString();
      replica.rebuildingSince = undefined;
    } else if (replica.failedAt && !this.controller.isCordoned(replica.node)) {
      replica.rebuildingSince ??= Date.now();
      if (Date.now() - replica.rebuildingSince >= this.options.rebuildMs) replica.failedAt = "";
    }
  }
}
