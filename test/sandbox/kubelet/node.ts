import { randomUUID } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import { ignoring, type Api, type Manifest } from "../api.ts";
import { bootIdPath, mountinfoPath } from "../info.ts";
import { mountinfo, type Mount } from "./mounts.ts";

export interface NodeSpec {
  name: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  zone?: string;
  controlPlane?: boolean;
  taints?: Manifest[];
  unschedulable?: boolean;
  /** Merged over 16 CPUs, 64Gi and 250 pods. */
  capacity?: Record<string, string | number>;
  addresses?: { type: string; address: string }[];
  /** Of the kubelet, such as "v1.33.0". By default, the API server's. */
  version?: string;
  kubeletRoot?: string;
}

/** Something else that runs on the machine. */
export interface Power {
  off(): Promise<void>;
  on(): void;
}

const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
const microTime = (): string => new Date().toISOString().replace("Z", "000Z");
let registered = 0;

/** One machine: its Node object, its Lease and its mount table. */
export class SimulatedNode {
  readonly name: string;
  readonly root: string;
  uid = "";
  running = true;
  version: string;
  /** As the kubelet reports it, which may lag behind the machine's own. */
  bootId: string;
  /** The kubelet has not yet looked at its pods since the reboot. */
  ignoresPods = false;
  breaksPods = false;
  power: Power | undefined;
  /** By the UID of the pod that they were made for. */
  readonly mounts = new Map<string, Mount[]>();
  private readonly api: Api;
  private readonly table: string;
  private readonly bootIdFile: string;
  private readySince: string | undefined;
  private reportedInUse = "";
  private lastReport: Promise<unknown> = Promise.resolve();

  constructor(api: Api, spec: NodeSpec & { version: string }, folder: string) {
    this.api = api;
    this.name = spec.name;
    this.root = spec.kubeletRoot ?? "/var/lib/kubelet";
    this.version = spec.version;
    this.table = mountinfoPath(folder, spec.name);
    this.bootIdFile = bootIdPath(folder, spec.name);
    this.bootId = this.boot();
  }

  /** Gives the machine a new boot ID, and returns it. */
  boot(): string {
    const id = randomUUID();
    writeFileSync(`${this.bootIdFile}.new`, `${id}\n`);
    renameSync(`${this.bootIdFile}.new`, this.bootIdFile);
    return id;
  }

  async register(spec: NodeSpec): Promise<Manifest> {
    const { name } = this;
    const capacity = {
      cpu: "16",
      memory: "64Gi",
      "ephemeral-storage": "100Gi",
      pods: "250",
      ...spec.capacity,
    };
    const address = `127.1.${Math.floor(registered / 250) % 250}.${(registered++ % 250) + 1}`;
    const labels = {
      "kubernetes.io/hostname": name,
      "kubernetes.io/os": "linux",
      "kubernetes.io/arch": "amd64",
      ...(spec.zone && { "topology.kubernetes.io/zone": spec.zone }),
      ...(spec.controlPlane && { "node-role.kubernetes.io/control-plane": "" }),
      ...spec.labels,
    };
    const annotations = {
      "volumes.kubernetes.io/controller-managed-attach-detach": "true",
      ...spec.annotations,
    };
    const addresses = spec.addresses ?? [
      { type: "InternalIP", address },
      { type: "Hostname", address: name },
    ];
    const node = await this.api.post("/api/v1/nodes", {
      metadata: { name, labels, annotations },
      spec: { taints: spec.taints, unschedulable: spec.unschedulable },
      status: { capacity, allocatable: capacity, addresses, ...this.status() },
    });
    this.uid = node.metadata.uid;
    this.publishMounts();
    await this.renewLease();
    return node;
  }

  async renewLease(): Promise<void> {
    const spec = { holderIdentity: this.name, leaseDurationSeconds: 40, renewTime: microTime() };
    const ownerReferences = [{ apiVersion: "v1", kind: "Node", name: this.name, uid: this.uid }];
    const lease = { metadata: { name: this.name, ownerReferences }, spec };
    const renewed = await this.api.patch(`${LEASES}/${this.name}`, lease).catch(ignoring(404));
    if (!renewed) await this.api.post(LEASES, lease).catch(ignoring(409));
  }

  /** Posts the node's status. Reports go one at a time, so that an old one never lands last. */
  report(): Promise<unknown> {
    const post = async (): Promise<void> => {
      if (!this.running) return;
      const inUse = this.inUse();
      await this.patchStatus({ ...this.status(), volumesInUse: inUse.length > 0 ? inUse : null });
      this.reportedInUse = inUse.join();
    };
    return (this.lastReport = this.lastReport.then(post, post));
  }

  /** Writes what the node controller would write after its grace period. */
  async reportLost(): Promise<void> {
    await this.lastReport.catch(() => undefined);
    this.noticeNotReady();
    const lost = {
      status: "Unknown",
      reason: "NodeStatusUnknown",
      message: "Kubelet stopped posting node status.",
    };
    await this.patchStatus({
      conditions: [{ type: "Ready", ...lost, lastTransitionTime: new Date().toISOString() }],
    });
  }

  noticeNotReady(): void {
    this.readySince = undefined;
  }

  publishMounts(): void {
    writeFileSync(`${this.table}.new`, mountinfo([...this.mounts.values()].flat()));
    renameSync(`${this.table}.new`, this.table);
    if (this.owesReport()) this.report().catch(() => undefined);
  }

  owesReport(): boolean {
    return this.inUse().join() !== this.reportedInUse;
  }

  private inUse(): string[] {
    return [...new Set([...this.mounts.values()].flat().flatMap((mount) => mount.attachment ?? []))].sort();
  }

  private patchStatus(status: Manifest): Promise<Manifest> {
    const patch = { metadata: { uid: this.uid }, status };
    return this.api.patch(`/api/v1/nodes/${this.name}/status`, patch, "strategic-merge");
  }

  private status(): Manifest {
    const now = new Date().toISOString();
    const ready = {
      type: "Ready",
      status: "True",
      reason: "KubeletReady",
      message: "kubelet is posting ready status",
    };
    const times = { lastHeartbeatTime: now, lastTransitionTime: (this.readySince ??= now) };
    const calm = ["MemoryPressure", "DiskPressure", "PIDPressure"].map((type) => ({
      type,
      status: "False",
      reason: `KubeletHasNo${type}`,
      message: "",
    }));
    return {
      conditions: [...calm, ready].map((condition) => ({ ...condition, ...times })),
      nodeInfo: {
        kubeletVersion: this.version,
        bootID: this.bootId,
        operatingSystem: "linux",
        architecture: "amd64",
      },
    };
  }
}
