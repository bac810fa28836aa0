import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, statSync, watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { hasLabels, isReady, type Api, type Manifest } from "../api.ts";
import { bootIdPath, kubeletFilePath, mountinfoPath } from "../info.ts";
import { Informer } from "../informer.ts";
import { behaviourOf, RECYCLER_OUTCOMES, type Behaviour } from "./behaviour.ts";
import { mountsOf } from "./mounts.ts";
import { SimulatedNode, type NodeSpec, type Power } from "./node.ts";
import { PodWorker, type KubeletServices } from "./pod-worker.ts";
import { Storage } from "./storage.ts";

export interface Restart {
  version?: string;
  /** By default the machine reboots: it gets a new boot ID, and its pods start afresh. */
  reboot?: boolean;
  /** How long the kubelet stays silent first. */
  downMs?: number;
  /**
   * A reboot so quick that nothing turns unready. Heartbeats go on, while the Node shows the old boot ID for
   * `nodeMs`, and its pods show their old statuses for `podsMs` more.
   */
  quick?: { nodeMs?: number; podsMs?: number };
  /** Until the next restart, every pod here crashes, except DaemonSet and static pods. */
  breaksPods?: boolean;
}

export interface PodRule {
  node?: string;
  namespace?: string;
  labels?: Record<string, string>;
  /** Applies only where the kubelet has this version: an upgrade that breaks an app. */
  version?: string;
}

export interface Leak {
  volume: string;
  /** A pod's volume source or a persistent volume's spec. By default, a secret. */
  source?: Manifest;
  podUid?: string;
}

const ignore = (): undefined => undefined;

/** Plays the kubelet of every node. Tests call its public methods through `kubelet` in sandbox.ts. */
export class Kubelet {
  private readonly nodes = new Map<string, SimulatedNode>();
  private readonly workers = new Map<string, PodWorker>();
  private readonly recyclers = new Map<string, Behaviour>();
  private readonly ordersSeen = new Map<string, number>();
  private rules: { pods: PodRule; behaviour: Behaviour }[] = [];
  private readonly nodeObjects: Informer;
  private readonly pods: Informer;
  private readonly services: KubeletServices;
  private readonly folder: string;
  private readonly defaultVersion: string;

  static async start(api: Api, folder: string, version: string): Promise<Kubelet> {
    const kubelet = new Kubelet(api, folder, version);
    for (const path of [mountinfoPath, kubeletFilePath, bootIdPath]) mkdirSync(path(folder, ""));
    await kubelet.services.storage.start();
    await kubelet.nodeObjects.start((now, before) => kubelet.nodeChanged(now, before));
    await kubelet.pods.start((now, before) => (now ? kubelet.podChanged(now) : kubelet.podRemoved(before!)));
    watch(kubeletFilePath(folder, ""), (_, name) => void kubelet.readOrder(name ?? "").catch(ignore));
    void kubelet.beat();
    return kubelet;
  }

  private constructor(api: Api, folder: string, version: string) {
    this.folder = folder;
    this.defaultVersion = `v${version}`;
    this.nodeObjects = new Informer(api, "/api/v1/nodes");
    this.pods = new Informer(api, "/api/v1/pods?fieldSelector=spec.nodeName!%3D");
    this.services = {
      api,
      storage: new Storage(api),
      nodeObject: (name) => this.nodeObjects.objects.get(name),
      behaviour: (pod) => this.behaviourOf(pod),
    };
  }

  async addNode(spec: NodeSpec): Promise<Manifest> {
    const version = spec.version ?? this.defaultVersion;
    const node = new SimulatedNode(this.services.api, { ...spec, version }, this.folder);
    rmSync(kubeletFilePath(this.folder, spec.name), { force: true });
    const object = await node.register(spec);
    this.nodes.set(spec.name, node);
    for (const pod of this.pods.items()) if (pod.spec.nodeName === spec.name) this.podChanged(pod);
    return { apiVersion: "v1", kind: "Node", ...object };
  }

  /** Falls silent. The node stays Ready until the node controller notices, 20 s later. */
  stop(name: string): void {
    this.node(name).running = false;
  }

  /** Falls silent, and the node and its pods show as not ready at once. */
  async kill(name: string): Promise<void> {
    this.stop(name);
    await this.powerOff(name);
    await this.node(name).reportLost();
    await Promise.all(this.workersOn(name).map((worker) => worker.markUnready()));
  }

  /** Starts the kubelet again, whether it runs or not. */
  async restart(name: string, how: Restart = {}): Promise<void> {
    const { version, reboot = true, downMs = 0, quick, breaksPods = false } = how;
    const node = this.node(name);
    const bootId = reboot ? node.boot() : node.bootId;
    const restartPods = () =>
      Promise.all(this.workersOn(name).map((worker) => worker.reboot().catch(ignore)));
    node.running = false;
    if (reboot) await this.powerOff(name);
    await sleep(downMs);
    if (reboot) node.power?.on();
    node.version = version ?? node.version;
    node.breaksPods = breaksPods;
    if (quick) {
      node.running = node.ignoresPods = true;
      await sleep(quick.nodeMs ?? 0);
      node.bootId = bootId;
      await node.report().catch(ignore);
      await sleep(quick.podsMs ?? 0);
      await restartPods();
      node.ignoresPods = false;
    } else if (reboot) {
      await restartPods();
      node.bootId = bootId;
      node.noticeNotReady();
    }
    node.running = true;
    // While the API server is away, the heartbeat makes up for these.
    await Promise.all([node.report(), node.renewLease()]).catch(ignore);
    this.services.storage.unmountOrphans(node, (uid) => this.workers.has(uid));
    await Promise.all(this.workersOn(name).map((worker) => worker.sync()));
  }

  /** For the sandbox's own use: what stops and starts with this machine. */
  followPower(name: string, power: Power | undefined): void {
    const node = this.nodes.get(name);
    if (node) node.power = power;
  }

  /** Overrides the behaviour of matching pods, present and future. A later rule wins. */
  async affectPods(pods: PodRule, behaviour: Behaviour): Promise<void> {
    if (!pods.node && !pods.namespace)
      throw new Error("name a node or a namespace, with which the rule is cleared");
    this.rules.push({ pods, behaviour });
    await this.syncAll();
  }

  /** How the volume's recycler pods end. By default they succeed. */
  async recycler(
    volume: string,
    outcome: keyof typeof RECYCLER_OUTCOMES,
    more: Behaviour = {},
  ): Promise<void> {
    this.recyclers.set(volume, { ...RECYCLER_OUTCOMES[outcome], ...more });
    await this.syncAll();
  }

  /** The volume's VolumeAttachments outlive their deletion. */
  holdDetach(volume: string): void {
    this.services.storage.heldDetaches.add(volume);
  }

  async releaseDetach(volume: string): Promise<void> {
    this.services.storage.heldDetaches.delete(volume);
    await this.services.storage.serveAll();
  }

  /** The volume stays mounted after its pod has gone. Name a persistent volume, or a pod's own volume. */
  holdMount(volume: string): void {
    this.services.storage.heldMounts.add(volume);
  }

  /** Adds the mounts of a pod that no longer exists, and returns their paths. */
  leakMount(name: string, { volume, source = { secret: {} }, podUid = randomUUID() }: Leak): string[] {
    const node = this.node(name);
    const mounts = mountsOf(node.root, podUid, volume, source);
    this.services.storage.leave(node, `leaked ${podUid} ${volume}`, mounts);
    return mounts.map((mount) => mount.path);
  }

  /** Ends a hold or a leak. */
  releaseMount(volume: string): void {
    this.services.storage.heldMounts.delete(volume);
    for (const node of this.nodes.values()) this.services.storage.release(volume, node);
  }

  /** Between tests: lets go of these nodes and namespaces and of names that hold `mark`, or of everything. */
  async retire(only?: { nodes: string[]; namespaces: string[]; mark: string }): Promise<void> {
    const { heldDetaches, heldMounts } = this.services.storage;
    for (const held of [heldDetaches, heldMounts, this.recyclers]) {
      for (const volume of held.keys()) if (!only || volume.includes(only.mark)) held.delete(volume);
    }
    this.rules = this.rules.filter(
      ({ pods }) =>
        only && !only.nodes.includes(pods.node ?? "") && !only.namespaces.includes(pods.namespace ?? ""),
    );
    const retire = async (node: SimulatedNode): Promise<void> => {
      for (const worker of this.workersOn(node.name)) worker.killProcess();
      this.nodes.delete(node.name);
      node.mounts.clear();
      node.running = true;
      if (node.owesReport()) await node.report().catch(ignore);
      node.running = false;
    };
    await Promise.all(
      [...this.nodes.values()].filter(({ name }) => !only || only.nodes.includes(name)).map(retire),
    );
    await this.services.storage.serveAll();
  }

  private async powerOff(name: string): Promise<void> {
    for (const worker of this.workersOn(name)) worker.killProcess();
    await this.node(name).power?.off();
  }

  private async beat(): Promise<void> {
    for (let second = 1; ; second++) {
      await sleep(1000);
      const beatOf = async (node: SimulatedNode): Promise<void> => {
        await node.renewLease();
        const seen = this.nodeObjects.objects.get(node.name);
        const isStale = seen && (!isReady(seen) || seen.status.nodeInfo.bootID !== node.bootId);
        if (seen && !isReady(seen)) node.noticeNotReady();
        if (second % 10 === 0 || isStale || node.owesReport()) await node.report();
      };
      const running = [...this.nodes.values()].filter((node) => node.running);
      await Promise.allSettled([...running.map(beatOf), this.services.storage.serveAll()]);
    }
  }

  private async readOrder(name: string): Promise<void> {
    const path = kubeletFilePath(this.folder, name);
    const order = readFileSync(path, "utf8").trim();
    const { mtimeMs } = statSync(path);
    if (!order || this.ordersSeen.get(name) === mtimeMs) return;
    this.ordersSeen.set(name, mtimeMs);
    if (order === "stop") this.stop(name);
    else if (order === "kill") await this.kill(name);
    else await this.restart(name, order.startsWith("{") ? JSON.parse(order) : { version: order });
  }

  private nodeChanged(now: Manifest | undefined, before: Manifest | undefined): void {
    const node = this.nodes.get(before?.metadata.name);
    if (node && now && now.spec.unschedulable !== before?.spec.unschedulable)
      for (const worker of this.workersOn(node.name)) void worker.sync();
    if (now || !node || node.uid !== before?.metadata.uid) return;
    node.running = false;
    this.nodes.delete(node.name);
  }

  private podChanged(pod: Manifest): void {
    const node = this.nodes.get(pod.spec.nodeName);
    if (!node) return;
    const known = this.workers.get(pod.metadata.uid);
    const worker = known?.node === node ? known : new PodWorker(pod, node, this.services);
    this.workers.set(pod.metadata.uid, worker);
    worker.pod = pod;
    void worker.sync();
  }

  private podRemoved({ metadata, spec }: Manifest): void {
    const worker = this.workers.get(metadata.uid);
    this.workers.delete(metadata.uid);
    worker?.forget();
    if (!worker?.node.running || !metadata.annotations?.["kubernetes.io/config.mirror"]) return;
    const { name, namespace, labels, annotations, ownerReferences } = metadata;
    const mirror = { metadata: { name, labels, annotations, ownerReferences }, spec };
    this.services.api.post(`/api/v1/namespaces/${namespace}/pods`, mirror).catch(ignore);
  }

  private behaviourOf(pod: Manifest): Behaviour {
    const recycled = /^recycler-for-(.+)/.exec(pod.metadata.name)?.[1];
    if (recycled) return this.recyclers.get(recycled) ?? RECYCLER_OUTCOMES.success;
    const applies = ({ node, namespace, labels, version }: PodRule): boolean =>
      (!node || node === pod.spec.nodeName) &&
      (!namespace || namespace === pod.metadata.namespace) &&
      (!version || version === this.nodes.get(pod.spec.nodeName)?.version) &&
      hasLabels(pod, labels);
    const overrides = this.rules.filter((rule) => applies(rule.pods)).map((rule) => rule.behaviour);
    const behaviour: Behaviour = Object.assign(behaviourOf(pod), ...overrides);
    const { nodeName } = pod.spec;
    const belongsToNode = ["DaemonSet", "Node"].includes(pod.metadata.ownerReferences?.[0]?.kind);
    if (this.nodes.get(nodeName)?.breaksPods && !belongsToNode) return { ...behaviour, state: "crash-loop" };
    const isHeld = behaviour.needsUncordon && this.services.nodeObject(nodeName)?.spec.unschedulable;
    return isHeld ? { ...behaviour, state: "unready" } : behaviour;
  }

  private async syncAll(): Promise<void> {
    await Promise.all([...this.workers.values()].map((worker) => worker.sync()));
  }

  private workersOn(name: string): PodWorker[] {
    return [...this.workers.values()].filter((worker) => worker.node === this.nodes.get(name));
  }

  private node(name: string): SimulatedNode {
    const node = this.nodes.get(name);
    if (!node) throw new Error(`no simulated node is called ${name}`);
    return node;
  }
}
