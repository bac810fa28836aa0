import type { Finding } from "../../../src/core/findings/finding.ts";
import { balancerWait } from "../../../src/core/kube/services.ts";
import { poolsOf } from "../../../src/core/plan/pools.ts";
import { SnapshotReader } from "../../../src/core/snapshot/snapshot.ts";
import { planKinds } from "../../../src/core/snapshot/shrink.ts";
import { command } from "../../../src/options/commands/upgrade-plan.ts";
import { parseArguments } from "../../../src/options/parse.ts";
import { planRoll } from "../../../src/steps/plan/upgrade-plan.ts";
import type { Manifest } from "../../sandbox/api.ts";

export const HOST = "kubernetes.io/hostname";
export const ZONE = "topology.kubernetes.io/zone";
export const NOW = "2025-06-01T12:00:00Z";

export interface NodeSketch {
  cpu?: number;
  zone?: string;
  labels?: Record<string, string>;
  allocatable?: Record<string, string>;
  spec?: Manifest;
  ready?: boolean;
  version?: string;
}

export function node(name: string, sketch: NodeSketch = {}): Manifest {
  const { cpu = 4, zone, labels, allocatable, spec = {}, ready = true, version = "v1.33.4" } = sketch;
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels: { [HOST]: name, ...(zone && { [ZONE]: zone }), ...labels } },
    spec,
    status: {
      allocatable: { cpu: String(cpu), memory: "16Gi", pods: "110", ...allocatable },
      conditions: [{ type: "Ready", status: ready ? "True" : "Unknown" }],
      nodeInfo: { kubeletVersion: version },
    },
  };
}

export const nodes = (amount: number, sketch?: NodeSketch): Manifest[] =>
  Array.from({ length: amount }, (_, index) => node(`n${index + 1}`, sketch));

export const CONTROL_PLANE = { labels: { "node-role.kubernetes.io/control-plane": "" } };

export interface AppSketch {
  kind?: "Deployment" | "StatefulSet" | "DaemonSet" | "Job" | "bare";
  cpu?: number;
  /** Merged over each pod's spec, and over its metadata. */
  spec?: Manifest;
  metadata?: Manifest;
  /** Merged over the workload's spec. */
  owner?: Manifest;
  /** Which of its pods are not ready. */
  unready?: number[];
  budget?: Manifest;
}

/** A workload with one pod, NAME-0, NAME-1, …, on each of these nodes. An empty name leaves the pod pending. */
export function app(name: string, homes: string[], sketch: AppSketch = {}): Manifest[] {
  const { kind = "Deployment", cpu = 0.1, unready = [], budget } = sketch;
  const namespace = sketch.metadata?.namespace ?? "shop";
  const controller = kind === "Deployment" ? { kind: "ReplicaSet", name: `${name}-5c` } : { kind, name };
  const pods = homes.map((home, index) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: `${name}-${index}`,
      namespace,
      labels: { app: name, "pod-template-hash": "5c" },
      ownerReferences: kind === "bare" ? [] : [{ apiVersion: "apps/v1", ...controller, controller: true }],
      ...sketch.metadata,
    },
    spec: {
      nodeName: home || undefined,
      containers: [{ resources: { requests: { cpu: String(cpu) } } }],
      ...sketch.spec,
    },
    status: {
      phase: home ? "Running" : "Pending",
      conditions: [{ type: "Ready", status: home && !unready.includes(index) ? "True" : "False" }],
    },
  }));
  const metadata = { name, namespace };
  return [
    ...pods,
    { apiVersion: "apps/v1", kind, metadata, spec: { replicas: homes.length, ...sketch.owner } },
    ...(budget ? [budgetOver(name, name, budget)] : []),
  ];
}

export function budgetOver(app: string, name: string, spec: Manifest): Manifest {
  const selector = { matchLabels: { app } };
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name, namespace: "shop" },
    spec: { selector, ...spec },
  };
}

export const nodeTerms = (key: string, ...values: string[]): Manifest => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "In", values }] }],
});

export const peers = (kind: string, app: string, topologyKey: string, more: Manifest = {}): Manifest => ({
  affinity: {
    [kind]: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { labelSelector: { matchLabels: { app } }, topologyKey, ...more },
      ],
    },
  },
});

export const mounting = (claimName: string): Manifest => ({
  volumes: [{ name: "data", persistentVolumeClaim: { claimName } }],
});

/** A claim and its volume, both of this name. */
export function storage(name: string, spec: Manifest, labels?: Manifest): Manifest[] {
  return [
    { apiVersion: "v1", kind: "PersistentVolume", metadata: { name, labels }, spec },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace: "shop" },
      spec: { volumeName: name, accessModes: ["ReadWriteOnce"] },
    },
  ];
}

export type Sketch = (Manifest | Manifest[])[];

export function snapshotOf(sketch: Sketch): Manifest {
  const slipway = { version: 1, serverVersion: "v1.34.3", takenAt: NOW, kinds: planKinds };
  return { apiVersion: "v1", kind: "List", slipway, items: sketch.flat() };
}

export function stateOf(sketch: Sketch) {
  const reader = new SnapshotReader("the sketch");
  reader.document(snapshotOf(sketch));
  return reader.finish();
}

/** Plans without a surge unless asked. Takes upgrade_plan's arguments, and `inProgress`, `limits`, `plays` and `timings`. */
export function planOf(sketch: Sketch, { inProgress, limits, plays, timings, ...given }: Manifest = {}) {
  const state = stateOf(sketch);
  const args = parseArguments(command, { surge: false, ...given }, {});
  const plan = planRoll(state, {
    nodes: args.nodes ?? state.nodes.map(({ metadata }) => metadata.name),
    inProgress,
    plays,
    pools: poolsOf(
      state.nodes.filter(({ metadata }) => args.nodes?.includes(metadata.name) ?? true),
      args,
      limits,
    ),
    balancerWait: balancerWait(args, state.objects.Service),
    timings,
    canary: args.canary,
    preferUpgraded: args.prefer_upgraded,
    targetVersion: args.target_version,
    accept: args.accept,
    drain: args,
    now: Date.parse(NOW),
  });
  const brief = ({ severity, code, object, node }: Finding): string =>
    `${severity} ${code} ${object.name}${node ? ` on ${node}` : ""}`;
  return {
    ...plan,
    /** Each finding in a few words, less those on downtime, which any single replica has. */
    said: plan.findings.filter(({ code }) => code !== "Downtime").map(brief),
    downtime: plan.findings.filter(({ code }) => code === "Downtime"),
  };
}
