// Workloads that no budget protects, and that a careless roll harms. Some only look as if it would.
import type { Manifest } from "../sandbox/api.ts";
import { kubelet } from "../sandbox/sandbox.ts";
import type { Dice } from "../soak/dice.ts";
import type { Cluster } from "../support/cluster.ts";
import { STORAGE } from "../support/manifests.ts";
import { HAS_DATA } from "./harm.ts";

/** What a cluster has beside its plain workloads. Each adds itself, and says what it drew. */
export type Extra = (dice: Dice, cluster: Cluster) => Promise<string>;

export const SMALL = { requests: { cpu: "50m" } };

const lone: Extra = async (dice, cluster) => {
  const specs = {
    plain: {},
    "under an autoscaler": {},
    "with minReadySeconds": { minReadySeconds: 1 },
    "with Recreate": { strategy: { type: "Recreate" } },
    "with maxSurge 0": { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } },
  };
  const [kind, spec] = dice.pick(Object.entries(specs));
  const replicas = dice.pick([1, 1, 2]);
  await cluster.deployment({ name: "lone", replicas, on: dice.pick(cluster.nodeNames), spec, ...SMALL });
  if (kind === "under an autoscaler") {
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "lone" };
    const limits = { minReplicas: replicas, maxReplicas: replicas };
    const metadata = { name: "lone" };
    await cluster.create({ kind: "HorizontalPodAutoscaler", metadata, spec: { scaleTargetRef, ...limits } });
  }
  return `lone: ${replicas} on one node, ${kind}`;
};

const members: Extra = async (dice, cluster) => {
  const on = [dice.pick(cluster.nodeNames), dice.pick(cluster.nodeNames)];
  const podManagementPolicy = dice.pick(["Parallel", "OrderedReady"]);
  await cluster.statefulSet({ name: "members", replicas: 3, on, spec: { podManagementPolicy }, ...SMALL });
  return `members: a StatefulSet of 3 with no budget, ${podManagementPolicy}`;
};

const hostPath: Extra = async (dice, cluster) => {
  const kind = dice.pick(["data", "logs", "a socket", "read-only data"]);
  const path = { logs: "/var/log/files", "a socket": "/run/files.sock" }[kind] ?? "/srv/files";
  const volumeMounts = [{ name: "host", mountPath: path, readOnly: kind === "read-only data" }];
  await cluster.deployment({
    name: "files",
    labels: kind === "data" ? HAS_DATA : {},
    volumes: [{ name: "host", hostPath: { path } }],
    podSpec: {
      containers: [{ name: "app", image: "registry.example/app:1", resources: SMALL, volumeMounts }],
    },
  });
  return `files: ${kind} in a hostPath`;
};

const ephemeral: Extra = async (_dice, cluster) => {
  const storageClassName = cluster.unique("scratch");
  // One for each time that the pod may move.
  for (let left = cluster.nodeNames.length; left >= 0; left--)
    await cluster.pv({ type: "nfs", labels: cluster.lane, spec: { storageClassName } });
  const spec = { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: STORAGE } };
  const volumes = [{ name: "work", ephemeral: { volumeClaimTemplate: { spec } } }];
  await cluster.deployment({ name: "scratch", labels: HAS_DATA, volumes, ...SMALL });
  return "scratch: a generic ephemeral volume";
};

const classy: Extra = async (dice, cluster) => {
  const name = cluster.unique("class");
  const [manifest, podSpec] = dice.pick<[Manifest, Manifest]>([
    [{ kind: "PriorityClass", value: 0 }, { priorityClassName: name }],
    [{ kind: "RuntimeClass", handler: "runc" }, { runtimeClassName: name }],
  ]);
  const created = await cluster.create({ ...manifest, metadata: { name } });
  await cluster.deployment({ name: "classy", replicas: 2, podSpec, ...SMALL });
  const isGone = dice.chance(0.4);
  if (isGone) await cluster.delete(created);
  return `classy: its ${manifest.kind} ${isGone ? "is gone" : "exists"}`;
};

const urgent: Extra = async (dice, cluster) => {
  const [priorityClassName, cpu] = [cluster.unique("urgent"), dice.pick(["1000m", "1500m"])];
  await cluster.create({ kind: "PriorityClass", metadata: { name: priorityClassName }, value: 1000 });
  await cluster.deployment({ name: "urgent", requests: { cpu }, podSpec: { priorityClassName } });
  return `urgent: ${cpu}, which may preempt`;
};

/** No pod of the judge's can start there. It comes last, so that none is there at first. */
export const windowsNode: Extra = async (dice, cluster) => {
  const taints = dice.chance(0.5) ? [{ key: "os", value: "windows", effect: "NoSchedule" }] : [];
  const node = await cluster.node({
    labels: { "kubernetes.io/os": "windows" },
    capacity: { cpu: 4 },
    taints,
  });
  await kubelet.affectPods({ node }, { state: "image-pull" });
  return `a Windows node${taints.length > 0 ? ", tainted" : ""}`;
};

export const AT_RISK: [Extra, number][] = [
  [lone, 0.5],
  [members, 0.4],
  [hostPath, 0.2],
  [ephemeral, 0.04],
  [classy, 0.12],
  [urgent, 0.2],
];
