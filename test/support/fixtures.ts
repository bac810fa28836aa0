import { randomBytes } from "node:crypto";
import { conditionOf, ignoring, isReady, type Manifest } from "../sandbox/api.ts";
import { mountinfoPath } from "../sandbox/info.ts";
import { behaviourOf, type Behaviour } from "../sandbox/kubelet/behaviour.ts";
import type { NodeSpec } from "../sandbox/kubelet/node.ts";
import { kubelet } from "../sandbox/sandbox.ts";
import { waitFor } from "../sandbox/wait.ts";
import { behaviourAnnotation, persistentVolume, podTemplate, preferring, STORAGE } from "./manifests.ts";
import type { PodOptions, VolumeOptions, WorkloadOptions } from "./manifests.ts";
import { ALL_NAMESPACES, Objects, type Target } from "./objects.ts";

type Names<Count extends number, Found extends string[] = []> = number extends Count
  ? string[]
  : Found["length"] extends Count
    ? Found
    : Names<Count, [...Found, string]>;

export interface BudgetOptions {
  name?: string;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
  spec?: Manifest;
  wait?: boolean;
}

export interface ClaimOptions {
  name?: string;
  namespace?: string;
  /** The volume to bind to. Without one, the claim stays Pending. */
  volume?: Manifest;
  spec?: Manifest;
  wait?: boolean;
}

/** Whether the kubelet has brought the pod to where its annotation says. */
function hasSettled(pod: Manifest): boolean {
  const { state = "ready", finishes } = behaviourOf(pod);
  if (pod.metadata.deletionTimestamp) return false;
  if (finishes)
    return finishes.afterMs ? pod.status.phase !== "Pending" : pod.status.phase === finishes.phase;
  if (state === "untouched") return Boolean(pod.spec.nodeName);
  return state === "ready" ? isReady(pod) : Boolean(pod.status.containerStatuses);
}

export const labelsOf = (workload: Manifest): Record<string, string> =>
  workload.spec?.template?.metadata.labels ??
  workload.spec?.selector?.matchLabels ??
  workload.metadata.labels;

/** Makes the things that a test's story needs. Each returns once the thing is up. */
export class Fixtures extends Objects {
  readonly id: string;
  /** Whether other tests use the cluster at the same time. */
  readonly shared: boolean;
  /** The labels of this test's nodes, and the nodeSelector of its pods, when the cluster is shared. */
  readonly lane: Record<string, string> | undefined;
  /** The same as a label selector; empty when the cluster is not shared. */
  readonly nodeSelector: string;
  readonly nodeNames: string[] = [];
  private readonly counts = new Map<string, number>();

  constructor(shared: boolean) {
    const id = `t${randomBytes(3).toString("hex")}`;
    super(id);
    this.id = id;
    this.shared = shared;
    this.lane = shared ? { lane: id } : undefined;
    this.nodeSelector = shared ? `lane=${id}` : "";
  }

  /** A name for a cluster-wide object that no other test uses. */
  unique(name: string): string {
    return `${name}-${this.id}`;
  }

  async addNamespace(name: string): Promise<string> {
    await this.create({ kind: "Namespace", metadata: { name } });
    return name;
  }

  /** Adds a node with a kubelet, and returns its name: node1, node2, … with a suffix in a shared cluster. */
  async node(spec: Partial<NodeSpec> = {}): Promise<string> {
    const name = spec.name ?? (this.shared ? this.unique(this.next("node")) : this.next("node"));
    this.nodeNames.push(name);
    this.created.push(await kubelet.addNode({ ...spec, name, labels: { ...this.lane, ...spec.labels } }));
    return name;
  }

  nodes<Count extends number>(count: Count, spec: Partial<NodeSpec> = {}): Promise<Names<Count>> {
    return Promise.all(Array.from({ length: count }, () => this.node(spec))) as Promise<Names<Count>>;
  }

  /** As an admin would, with no mark of slipway's. */
  async cordon(node: string): Promise<void> {
    await this.patch(["Node", node], { spec: { unschedulable: true } });
  }

  async uncordon(node: string): Promise<void> {
    await this.patch(["Node", node], { spec: { unschedulable: null } });
  }

  async isCordoned(node: string): Promise<boolean> {
    return (await this.get(["Node", node])).spec.unschedulable === true;
  }

  mountinfoPath(node: string): string {
    return mountinfoPath(this.sandbox.folder, node);
  }

  /** A bare pod, unless it is given an `owner`. */
  async pod(options: PodOptions & { owner?: Manifest } = {}): Promise<Manifest> {
    const { name = this.next("pod"), namespace, on, owner, wait = true } = options;
    const { metadata, spec } = podTemplate(options, this.lane);
    const ownerReferences = owner && [
      {
        apiVersion: owner.apiVersion,
        kind: owner.kind,
        name: owner.metadata.name,
        uid: owner.metadata.uid,
        controller: true,
      },
    ];
    const pod = await this.create({
      kind: "Pod",
      metadata: { ...metadata, name, namespace, ownerReferences },
      spec: { nodeName: on, ...spec },
    });
    return wait ? this.waitFor(pod, hasSettled) : pod;
  }

  /** The mirror of a static pod. The kubelet puts it back when it is deleted. */
  async mirrorPod(options: PodOptions & { on: string }): Promise<Manifest> {
    const hash = randomBytes(16).toString("hex");
    const annotations = {
      "kubernetes.io/config.mirror": hash,
      "kubernetes.io/config.hash": hash,
      "kubernetes.io/config.source": "file",
      ...options.annotations,
    };
    const owner = await this.get(["Node", options.on]);
    return this.pod({ name: `${this.next("static")}-${options.on}`, ...options, annotations, owner });
  }

  deployment(options: WorkloadOptions = {}): Promise<Manifest> {
    return this.workload("Deployment", options, { replicas: options.replicas ?? 1 });
  }

  replicaSet(options: WorkloadOptions = {}): Promise<Manifest> {
    return this.workload("ReplicaSet", options, { replicas: options.replicas ?? 1 });
  }

  /** With `storage`, pod NAME-0 has the claim data-NAME-0, bound to the volume `unique("NAME-0")`, and so on. */
  async statefulSet(options: WorkloadOptions & { storage?: VolumeOptions | true } = {}): Promise<Manifest> {
    const { name = this.next("statefulset"), namespace, replicas = 1, storage } = options;
    const provide = async (_: unknown, index: number): Promise<void> => {
      const volume = await this.pv({
        ...(storage !== true && storage),
        name: this.unique(`${name}-${index}`),
      });
      await this.pvc({ name: `data-${name}-${index}`, namespace, volume });
    };
    if (storage) await Promise.all(Array.from({ length: replicas }, provide));
    const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: STORAGE } };
    const volumeClaimTemplates = storage && [{ metadata: { name: "data" }, spec: claim }];
    const spec = { replicas, serviceName: name, podManagementPolicy: "Parallel", volumeClaimTemplates };
    return this.workload("StatefulSet", { ...options, name }, spec);
  }

  daemonSet(options: WorkloadOptions = {}): Promise<Manifest> {
    return this.workload("DaemonSet", options, {});
  }

  /** Its pods run for ever, unless `finishes` says otherwise. */
  job(options: WorkloadOptions = {}): Promise<Manifest> {
    const { replicas = 1 } = options;
    const podSpec = { restartPolicy: "Never", ...options.podSpec };
    return this.workload(
      "Job",
      { ...options, podSpec },
      { parallelism: replicas, completions: replicas, selector: undefined },
    );
  }

  /** A PodDisruptionBudget over a workload's pods, or over the pods that have a pod's labels. */
  async budget(over: Manifest, options: BudgetOptions): Promise<Manifest> {
    const { name = this.next("budget"), minAvailable, maxUnavailable, wait = true } = options;
    const budget = await this.create({
      kind: "PodDisruptionBudget",
      metadata: { name, namespace: over.metadata.namespace },
      spec: { selector: { matchLabels: labelsOf(over) }, minAvailable, maxUnavailable, ...options.spec },
    });
    if (!wait) return budget;
    return this.waitFor(budget, async (now) => {
      if (conditionOf(now, "DisruptionAllowed")?.reason === "SyncFailed") return true;
      const ready = (await this.podsOf(over)).filter(isReady).length;
      return (
        now.status.observedGeneration &&
        (options.spec?.selector !== undefined || now.status.currentHealthy === ready)
      );
    });
  }

  pv(options: VolumeOptions = {}): Promise<Manifest> {
    return this.create(persistentVolume(options.name ?? this.unique(this.next("pv")), options));
  }

  async pvc({
    name = this.next("claim"),
    namespace,
    volume,
    spec,
    wait = true,
  }: ClaimOptions = {}): Promise<Manifest> {
    const { accessModes = ["ReadWriteOnce"], storageClassName = "none", volumeMode } = volume?.spec ?? {};
    const claim = await this.create({
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace },
      spec: {
        accessModes,
        storageClassName,
        volumeMode,
        volumeName: volume?.metadata.name,
        resources: { requests: STORAGE },
        ...spec,
      },
    });
    return volume && wait ? this.waitFor(claim, (now) => now.status.phase === "Bound") : claim;
  }

  podsOf(workload: Manifest): Promise<Manifest[]> {
    return this.list("Pod", { namespace: workload.metadata.namespace, labels: labelsOf(workload) });
  }

  podsOn(node: string): Promise<Manifest[]> {
    return this.list("Pod", { namespace: ALL_NAMESPACES, fields: `spec.nodeName=${node}` });
  }

  /** Changes how a running pod behaves. For a workload's pods to come, see `kubelet.affectPods`. */
  async behave(pod: Target, behaviour: Behaviour): Promise<void> {
    await this.patch(pod, { metadata: { annotations: behaviourAnnotation(behaviour) } });
  }

  /** Waits until the object satisfies `holds`, and returns it. */
  waitFor(target: Target, holds: (object: Manifest) => unknown = () => true): Promise<Manifest> {
    return waitFor(`${this.pathOf(target)} to satisfy ${holds}`, async () => {
      const object = await this.get(target).catch(ignoring(404));
      return object && (await holds(object)) ? object : undefined;
    });
  }

  async waitUntilGone(target: Target): Promise<void> {
    await waitFor(`${this.pathOf(target)} to go`, async () => !(await this.find(target)));
  }

  /** Waits until the workload has all its pods in their `state`, and its status says so. */
  settled(workload: Manifest): Promise<Manifest> {
    return this.waitFor(workload, async ({ kind, metadata, spec, status }) => {
      const pods = await this.podsOf(workload);
      if (kind === "Job") return pods.filter(hasSettled).length >= spec.parallelism;
      return (
        status.observedGeneration === metadata.generation &&
        pods.length === (spec.replicas ?? (status.desiredNumberScheduled || -1)) &&
        pods.every(hasSettled) &&
        pods.filter(isReady).length === (status.readyReplicas ?? status.numberReady ?? 0)
      );
    });
  }

  private async workload(kind: string, options: WorkloadOptions, spec: Manifest): Promise<Manifest> {
    const { name = this.next(kind.toLowerCase()), namespace, on, wait = true } = options;
    const labels = { app: name, ...options.labels };
    const template = podTemplate({ ...options, labels }, this.lane);
    if (on) template.spec.affinity = preferring(on, template.spec.affinity);
    const workload = await this.create({
      kind,
      metadata: { name, namespace, labels },
      spec: { selector: { matchLabels: labels }, template, ...spec, ...options.spec },
    });
    return wait ? this.settled(workload) : workload;
  }

  protected next(prefix: string): string {
    this.counts.set(prefix, (this.counts.get(prefix) ?? 0) + 1);
    return `${prefix}${this.counts.get(prefix)}`;
  }
}
