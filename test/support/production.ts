import { conditionOf, isReady, type Manifest } from "../sandbox/api.ts";
import type { Cluster } from "./cluster.ts";
import { CloudNativePg } from "./operators/cloudnative-pg.ts";
import { installKinds } from "./operators/kinds.ts";
import { Longhorn } from "./operators/longhorn.ts";
import { workingJob } from "./working-job.ts";

const ZONES = ["a", "b", "c"];
const CONTROL_PLANE = { key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" };
const SYSTEM = { namespace: "kube-system" };
const emptyDir = (name: string): Manifest => ({ volumes: [{ name, emptyDir: {} }] });

export interface Production {
  controlPlane: string[];
  workers: string[];
  /** The role's variables for a roll to the API server's version. They accept no finding. */
  vars: Manifest;
  /** Starts to watch. What it returns says, after a roll, whether each thing that should hold does. */
  watch(): Promise<() => Promise<Record<string, boolean>>>;
}

function addStaticPods(cluster: Cluster, on: string): Promise<Manifest[]> {
  const readinessProbe = { httpGet: { host: "127.0.0.1", path: "/readyz", port: 2381 } };
  return Promise.all(
    ["etcd", "kube-apiserver"].map((component) =>
      cluster.mirrorPod({
        ...SYSTEM,
        on,
        name: `${component}-${on}`,
        labels: { component, tier: "control-plane" },
        podSpec: {
          containers: [{ name: component, image: `registry.example/${component}`, readinessProbe }],
        },
      }),
    ),
  );
}

async function addAddOns(cluster: Cluster): Promise<void> {
  const everywhere = { podSpec: { tolerations: [{ operator: "Exists" }] } };
  const [dns] = await Promise.all([
    cluster.deployment({
      ...SYSTEM,
      name: "coredns",
      replicas: 2,
      podSpec: { tolerations: [CONTROL_PLANE] },
    }),
    cluster.deployment({ ...SYSTEM, name: "metrics-server", ...emptyDir("tmp") }),
    // It tolerates the cordon, as the Calico operator does.
    cluster.deployment({ ...SYSTEM, name: "network-operator", ...everywhere }),
    cluster.daemonSet({ ...SYSTEM, name: "kube-proxy", ...everywhere }),
    cluster.daemonSet({ name: "logs", ...emptyDir("buffer") }),
  ]);
  await cluster.budget(dns, { name: "coredns", maxUnavailable: 1 });
}

async function addApplications(cluster: Cluster, startMs: number): Promise<Manifest[]> {
  const acrossZones = {
    maxSkew: 1,
    topologyKey: "topology.kubernetes.io/zone",
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: { matchLabels: { app: "web" } },
  };
  const secret = { name: "keys", secret: { secretName: "api" } };
  const [web, api] = await Promise.all([
    cluster.deployment({
      name: "web",
      replicas: 4,
      startMs,
      podSpec: { topologySpreadConstraints: [acrossZones] },
    }),
    cluster.deployment({ name: "api", replicas: 3, startMs, volumes: [secret] }),
    cluster.deployment({ name: "thumbnails", replicas: 2, startMs, ...emptyDir("cache") }),
  ]);
  await cluster.budget(web, { name: "web", maxUnavailable: 1 });
  await cluster.budget(api, { name: "api", minAvailable: 2 });
  return [web, api];
}

/** These have no budget, and no setting of the roll names them. */
function addUnprotected(cluster: Cluster, workers: string[], startMs: number): Promise<Manifest[]> {
  return Promise.all([
    cluster.deployment({ name: "wiki", startMs }),
    cluster.statefulSet({ name: "ledger", replicas: 3, on: workers.slice(0, 2), startMs }),
    workingJob(cluster, 3000, { name: "migration" }),
  ]);
}

async function addLonghorn(cluster: Cluster, nodes: string[], rebuildMs: number): Promise<Longhorn> {
  const namespace = await cluster.addNamespace("longhorn-system");
  const longhorn = await Longhorn.start(cluster, { nodes, namespace, rebuildMs });
  const volume = await longhorn.volume("data-queue-0", nodes);
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: claim }];
  await cluster.statefulSet({ name: "queue", spec: { volumeClaimTemplates } });
  await cluster.waitFor(volume, ({ status }) => status.robustness === "healthy");
  return longhorn;
}

/** An ordinary production cluster, a minor version behind its API server. It needs the sandbox to itself. */
export async function buildProduction(
  cluster: Cluster,
  { startMs = 50, rebuildMs = 1500 } = {},
): Promise<Production> {
  const [version, target] = [`v1.${cluster.minor - 1}.0`, `v${cluster.sandbox.version}`];
  const inEachZone = (role: string, spec: Manifest = {}): Promise<string[]> =>
    Promise.all(ZONES.map((zone) => cluster.node({ name: `${role}-${zone}`, zone, version, ...spec })));
  const [controlPlane, workers] = await Promise.all([
    inEachZone("control", { controlPlane: true, taints: [CONTROL_PLANE] }),
    inEachZone("worker"),
    installKinds(cluster, "Volume", "Replica", "InstanceManager", "Cluster"),
  ]);
  const [longhorn, postgres, [web, api], [wiki, ledger, migration]] = await Promise.all([
    addLonghorn(cluster, workers, rebuildMs),
    CloudNativePg.start(cluster, { on: workers }),
    addApplications(cluster, startMs),
    addUnprotected(cluster, workers, startMs),
    addAddOns(cluster),
    ...controlPlane.map((node) => addStaticPods(cluster, node)),
  ]);
  const discard_emptydir = [
    "kube-system/metrics-server",
    `${cluster.namespace}/thumbnails`,
    `${cluster.namespace}/postgres`,
  ];

  const watch: Production["watch"] = async () => {
    const watcher = await cluster.watch();
    const switchedBefore = postgres.switchovers;
    longhorn.mostReplicasLost = 0;
    return async () => {
      const { minReady, nodesOut, maxNodesOut } = await watcher.seen();
      const order = [...new Set(nodesOut.flat())];
      const volumes = await cluster.list("Volume", { namespace: "longhorn-system" });
      const evictions = (await cluster.audit.evictions()).filter(({ status }) => status < 300);
      const fateOf = (workload: Manifest): string => {
        const own = evictions.filter(({ name }) => name?.startsWith(`${workload.metadata.name}-`));
        return `had ${own.length} of its pods evicted, and never fewer than ${minReady(workload)} ready`;
      };
      return {
        "every node was out, one at a time": order.length === 6 && maxNodesOut === 1,
        "the control plane went first": order.slice(0, 3).every((node) => controlPlane.includes(node)),
        "web and api kept what their budgets ask for": minReady(web!) >= 3 && minReady(api!) >= 2,
        [`wiki, a lone replica, ${fateOf(wiki!)}`]: minReady(wiki!) === 1,
        [`ledger, a StatefulSet of three with no budget, ${fateOf(ledger!)}`]: minReady(ledger!) === 2,
        "migration, a Job that cannot be retried, still ran 3 s after its node's cordon, and completed":
          Boolean(conditionOf(await cluster.get(migration!), "Complete")),
        "the database switched over once": postgres.switchovers - switchedBefore === 1,
        "the volume never lacked more than one replica": longhorn.mostReplicasLost === 1,
        "the volume is healthy again": volumes[0]?.status.robustness === "healthy",
        [`every node is Ready and schedulable at ${target}`]: (await cluster.list("Node")).every(
          (node) =>
            isReady(node) && !node.spec.unschedulable && node.status.nodeInfo.kubeletVersion === target,
        ),
      };
    };
  };
  const vars = { slipway_target_version: target, slipway_drain: { discard_emptydir } };
  return { controlPlane, workers, vars, watch };
}
