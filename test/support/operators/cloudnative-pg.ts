import { isReady, type Manifest } from "../../sandbox/api.ts";
import type { Cluster } from "../cluster.ts";
import { podTemplate, preferring } from "../manifests.ts";
import { Controller, ownedBy } from "./controller.ts";
import { installKinds } from "./kinds.ts";

export interface PostgresOptions {
  name?: string;
  instances?: number;
  /** Where each instance starts, the primary first. By default they prefer to be apart. */
  on?: string[];
  enablePDB?: boolean;
  requests?: Record<string, string>;
  switchoverMs?: number;
}

const ROLE = "cnpg.io/instanceRole";
const HEALTHY = "Cluster in healthy state";

/** Behaves in a drain as a CloudNativePG Cluster does, on storage that any node can reach. */
export class CloudNativePg {
  readonly object: Manifest;
  switchovers = 0;
  private readonly cluster: Cluster;
  private readonly controller: Controller;
  private readonly options: PostgresOptions;
  private readonly labels: Record<string, string>;
  private readonly instances: string[];
  private readonly started = new Set<string>();
  private primary: string;
  private switchover?: { to: string; at: number };

  static async start(cluster: Cluster, options: PostgresOptions = {}): Promise<CloudNativePg> {
    const { name = "postgres", instances = 3, enablePDB = true } = options;
    await installKinds(cluster, "Cluster");
    const object = await cluster.create({
      kind: "Cluster",
      metadata: { name },
      spec: { instances, enablePDB },
    });
    const database = new CloudNativePg(cluster, object, options);
    await database.controller.run(() => database.reconcile());
    await cluster.waitFor(object, ({ status }) => status?.phase === HEALTHY);
    if (enablePDB) await database.addBudget(`${name}-primary`, "primary", 1, 1);
    if (enablePDB && instances >= 3) await database.addBudget(name, "replica", instances - 2, instances - 1);
    return database;
  }

  private constructor(cluster: Cluster, object: Manifest, options: PostgresOptions) {
    const { name } = object.metadata;
    this.cluster = cluster;
    this.object = object;
    this.options = options;
    this.controller = new Controller(cluster, cluster.namespace);
    this.labels = { "cnpg.io/cluster": name };
    this.instances = Array.from({ length: object.spec.instances }, (_, index) => `${name}-${index + 1}`);
    this.primary = this.instances[0]!;
  }

  private async addBudget(name: string, role: string, minAvailable: number, pods: number): Promise<void> {
    const budget = await this.cluster.create({
      kind: "PodDisruptionBudget",
      metadata: { name, labels: this.labels, ownerReferences: ownedBy(this.object) },
      spec: { minAvailable, selector: { matchLabels: { ...this.labels, [ROLE]: role } } },
    });
    await this.cluster.waitFor(budget, ({ status }) => status.currentHealthy === pods);
  }

  private async reconcile(): Promise<void> {
    const { controller, instances } = this;
    const ready = instances.flatMap((name) => controller.pod(name) ?? []).filter(isReady);
    if (this.switchover && Date.now() >= this.switchover.at) {
      this.primary = this.switchover.to;
      this.switchover = undefined;
      this.switchovers++;
    } else if (!this.switchover) {
      const to = this.successor(ready);
      if (to) this.switchover = { to, at: Date.now() + (this.options.switchoverMs ?? 400) };
    }
    const waiting = ready.length < instances.length && "Waiting for the instances to become active";
    await controller.keep(this.object, {
      status: {
        phase: this.switchover ? "Switchover in progress" : waiting || HEALTHY,
        instances: instances.length,
        readyInstances: ready.length || null,
        currentPrimary: this.primary,
        targetPrimary: this.switchover?.to ?? this.primary,
      },
    });
    // The new primary is labelled first, so that the old one is never left as the only pod to guard.
    for (const name of new Set([this.primary, ...instances])) await this.keepInstance(name);
  }

  /** The cordon starts a switchover, once every instance is ready and no replica shares the primary's node. */
  private successor(ready: Manifest[]): string | undefined {
    const primary = ready.find(({ metadata }) => metadata.name === this.primary);
    if (!primary || !this.controller.isCordoned(primary.spec.nodeName)) return undefined;
    const elsewhere = ready.filter(({ spec }) => spec.nodeName !== primary.spec.nodeName);
    if (elsewhere.length < this.instances.length - 1) return undefined;
    return elsewhere.find(({ spec }) => !this.controller.isCordoned(spec.nodeName))?.metadata.name;
  }

  private async keepInstance(name: string): Promise<void> {
    const role = { [ROLE]: name === this.primary ? "primary" : "replica" };
    const pod = this.controller.pod(name);
    if (pod) return this.controller.keep(pod, { metadata: { labels: role } });
    const apart = { labelSelector: { matchLabels: this.labels }, topologyKey: "kubernetes.io/hostname" };
    const affinity = {
      podAntiAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }],
      },
    };
    const first = this.started.has(name) ? undefined : this.options.on?.[this.instances.indexOf(name)];
    const { metadata, spec } = podTemplate(
      {
        labels: { ...this.labels, ...role, "cnpg.io/instanceName": name, "cnpg.io/podRole": "instance" },
        requests: this.options.requests,
        volumes: [{ name: "scratch-data", emptyDir: {} }],
        podSpec: {
          terminationGracePeriodSeconds: 1800,
          affinity: first ? preferring(first, affinity) : affinity,
        },
      },
      this.cluster.lane,
    );
    await this.cluster.create({
      kind: "Pod",
      metadata: { ...metadata, name, ownerReferences: ownedBy(this.object) },
      spec,
    });
    this.started.add(name);
  }
}
