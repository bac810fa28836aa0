import type { Manifest } from "../sandbox/api.ts";
import type { Cluster } from "../support/cluster.ts";
import type { WorkloadOptions } from "../support/manifests.ts";
import { waitFor } from "../sandbox/wait.ts";
import { conditionOf, isReady } from "../sandbox/api.ts";
import { Dice } from "../soak/dice.ts";
import { drawExtras } from "./extras.ts";

const HOST = "kubernetes.io/hostname";
const ZONE = "topology.kubernetes.io/zone";

interface Site {
  dice: Dice;
  cluster: Cluster;
  nodes: { name: string; zone: string; cpu: number }[];
  /** The workloads made so far. */
  apps: string[];
}

type Trait = (site: Site, app: string, cpu: number) => WorkloadOptions | Promise<WorkloadOptions>;

const peers = (kind: string, app: string, topologyKey: string): WorkloadOptions => ({
  podSpec: {
    affinity: {
      [kind]: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { labelSelector: { matchLabels: { app } }, topologyKey },
        ],
      },
    },
  },
});

const among = (key: string, values: string[]): Manifest => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "In", values }] }],
});

const container = (cpu: number, more: Manifest = {}): Manifest => ({
  name: "app",
  image: "registry.example/app:1",
  resources: { requests: { cpu: `${cpu}m` } },
  ...more,
});

/** What a workload may ask of the scheduler. */
const traits: Record<string, Trait> = {
  plain: () => ({}),
  hungry: ({ dice }, _app, cpu) => ({ requests: { cpu: `${cpu}m`, memory: `${dice.between(1, 3)}Gi` } }),
  init: (_site, _app, cpu) => ({
    podSpec: { containers: [container(100)], initContainers: [container(cpu, { name: "init" })] },
  }),
  selector: () => ({ podSpec: { nodeSelector: { disk: "ssd" } } }),
  tolerant: () => ({ podSpec: { tolerations: [{ key: "dedicated", operator: "Exists" }] } }),
  nodeAffinity: ({ dice, nodes }) => {
    const names = [dice.pick(nodes).name, dice.pick(nodes).name];
    return {
      podSpec: {
        affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: among(HOST, names) } },
      },
    };
  },
  apart: ({ dice }, app) => peers("podAntiAffinity", app, dice.pick([HOST, HOST, ZONE])),
  shuns: ({ dice, apps }, app) => peers("podAntiAffinity", dice.pick([...apps, app]), HOST),
  follows: ({ dice, apps }, app) => peers("podAffinity", dice.pick([...apps, app]), dice.pick([HOST, ZONE])),
  spread: ({ dice }, app) => {
    const constraint = {
      maxSkew: dice.pick([1, 1, 2]),
      topologyKey: dice.pick([HOST, ZONE]),
      whenUnsatisfiable: "DoNotSchedule",
    };
    return {
      podSpec: { topologySpreadConstraints: [{ ...constraint, labelSelector: { matchLabels: { app } } }] },
    };
  },
  hostPort: ({ dice }, _app, cpu) => ({
    podSpec: {
      containers: [container(cpu, { ports: [{ containerPort: 80, hostPort: dice.pick([80, 443]) }] })],
    },
  }),
  preferring: ({ dice, nodes }) => ({ on: dice.pick(nodes).name }),
};

/** A StatefulSet whose volumes are each held to a node or to a zone. */
async function addStatefulSet({ dice, cluster, nodes }: Site, options: WorkloadOptions): Promise<Manifest> {
  const isLocal = dice.chance(0.5);
  for (let ordinal = 0; ordinal < options.replicas!; ordinal++) {
    const { name, zone } = dice.pick(nodes);
    const required = isLocal ? among(HOST, [name]) : among(ZONE, [zone]);
    const volume = await cluster.pv({
      type: "nfs",
      labels: cluster.lane,
      spec: { nodeAffinity: { required } },
    });
    await cluster.pvc({ name: `data-${options.name}-${ordinal}`, volume });
  }
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const podManagementPolicy = dice.pick(["Parallel", "OrderedReady"]);
  const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: claim }];
  return cluster.statefulSet({ ...options, spec: { podManagementPolicy, volumeClaimTemplates } });
}

/** Waits until each pod has started or been turned away by the scheduler. */
async function settle(cluster: Cluster, workloads: Manifest[]): Promise<Manifest[]> {
  const isTurnedAway = (pod: Manifest): boolean => conditionOf(pod, "PodScheduled")?.status === "False";
  const hasStarted = (pod: Manifest): boolean =>
    ["Running", "Succeeded"].includes(pod.status.phase) && !pod.metadata.deletionTimestamp;
  return waitFor("the pods to settle", async () => {
    const pods = await cluster.list("Pod");
    const isWhole = ({ metadata, spec }: Manifest): boolean => {
      const own = pods.filter((pod) => pod.metadata.labels.app === metadata.name);
      return (
        own.length === spec.replicas ||
        (spec.podManagementPolicy === "OrderedReady" && own.length < spec.replicas && own.some(isTurnedAway))
      );
    };
    return pods.every((pod) => hasStarted(pod) || isTurnedAway(pod)) && workloads.every(isWhole) && pods;
  });
}

async function addNodes(dice: Dice, cluster: Cluster): Promise<Site["nodes"]> {
  const zones = ["a", "b", "c"].slice(0, dice.between(1, 3));
  const isUniform = dice.chance(0.5);
  return Promise.all(
    Array.from({ length: dice.between(3, 7) }, async (_, index) => {
      const [zone, cpu] = [zones[index % zones.length]!, isUniform ? 4 : dice.pick([2, 4, 6])];
      const name = await cluster.node({
        zone,
        capacity: { cpu, memory: `${2 * cpu}Gi`, pods: dice.pick([5, 30, 30, 30]) },
        labels: { disk: index === 0 || dice.chance(0.4) ? "ssd" : "hdd" },
        taints: index > 1 && dice.chance(0.15) ? [{ key: "dedicated", effect: "NoSchedule" }] : [],
      });
      return { name, zone, cpu };
    }),
  );
}

/** Fills the nodes to between 15 and 95 % of their CPUs, as far as the scheduler finds places. */
async function addWorkloads(site: Site, story: string[]): Promise<Manifest[]> {
  const { dice, cluster, nodes, apps } = site;
  let room = nodes.reduce((sum, { cpu }) => sum + cpu, 0) * 10 * dice.between(15, 95);
  const workloads: Manifest[] = [];
  while (room > 250 && workloads.length < 7) {
    const name = `app${workloads.length}`;
    const cpu = Math.min(room, dice.pick([250, 500, 750, 1000, 1000, 1500, 2000]));
    const replicas = Math.max(1, Math.min(dice.between(1, 5), Math.floor(room / cpu)));
    room -= cpu * replicas;
    const trait = dice.pick(["plain", "plain", "volumes", "volumes", ...Object.keys(traits)]);
    const options = {
      name,
      replicas,
      requests: { cpu: `${cpu}m` },
      wait: false,
      ...(await traits[trait]?.(site, name, cpu)),
    };
    workloads.push(await (trait === "volumes" ? addStatefulSet(site, options) : cluster.deployment(options)));
    apps.push(name);
    story.push(`${name}: ${replicas} x ${cpu}m, ${trait}`);
  }
  return workloads;
}

/** Most clusters have no pending pods, so most workloads are cut to what found a place. */
async function trim({ dice, cluster }: Site, workloads: Manifest[]): Promise<Manifest[]> {
  const pods = await settle(cluster, workloads);
  const trimmed = await Promise.all(
    workloads.map((workload) => {
      const replicas = pods.filter(
        (pod) => pod.metadata.labels.app === workload.metadata.name && pod.spec.nodeName,
      ).length;
      return dice.chance(0.85) && replicas < workload.spec.replicas
        ? cluster.patch(workload, { spec: { replicas } })
        : workload;
    }),
  );
  await settle(cluster, trimmed);
  return trimmed.filter(({ spec }) => spec.replicas > 0);
}

async function addBudgets({ dice, cluster }: Site, workloads: Manifest[], story: string[]): Promise<void> {
  const budgets = workloads.flatMap((workload) => {
    const { replicas } = workload.spec;
    const forms = [
      { maxUnavailable: 1 },
      { maxUnavailable: 1 },
      { minAvailable: replicas - 1 },
      { maxUnavailable: "34%" },
    ];
    const form = dice.chance(0.06) ? { minAvailable: replicas } : dice.pick(forms);
    if (!dice.chance(0.6)) return [];
    story.push(`${workload.metadata.name}: ${JSON.stringify(form)}`);
    return [cluster.budget(workload, form)];
  });
  await Promise.all(budgets);
}

/** What happens to a cluster after its pods were placed. */
const mishaps: Record<string, (site: Site, workloads: Manifest[]) => Promise<unknown>> = {
  cordoned: ({ dice, cluster, nodes }) => cluster.cordon(dice.pick(nodes).name),
  tainted: ({ dice, cluster, nodes }) =>
    cluster.patch(["Node", dice.pick(nodes).name], {
      spec: { taints: [{ key: "retired", effect: "NoSchedule" }] },
    }),
  relabelled: ({ cluster, nodes }) =>
    cluster.patch(["Node", nodes[0]!.name], { metadata: { labels: { disk: "hdd" } } }),
  "bare pod": ({ dice, cluster, nodes }) =>
    cluster.pod({ name: "bare", on: dice.pick(nodes).name, labels: { app: "bare" } }),
  "second budget": async ({ cluster }, [first]) => first && cluster.budget(first, { maxUnavailable: 1 }),
  "sick pod": async ({ dice, cluster }) => {
    const pods = (await cluster.list("Pod")).filter(
      (pod) => isReady(pod) && /^app\d/.test(pod.metadata.name),
    );
    if (pods.length === 0) return;
    const pod = dice.pick(pods);
    await cluster.behave(pod, { state: "unready" });
    await cluster.waitFor(pod, (now) => conditionOf(now, "Ready")?.status === "False");
  },
};

export interface Scenario {
  maxUnavailable: number;
  surge: boolean;
  story: string[];
}

/** Builds the seed's cluster. The real scheduler places its pods, so two runs of one seed may differ in that. */
export async function buildScenario(seed: number, cluster: Cluster): Promise<Scenario> {
  const dice = new Dice(`judge/${seed}`);
  const [maxUnavailable, surge] = [dice.pick([1, 2, 3]), dice.chance(0.85)];
  const site: Site = { dice, cluster, nodes: await addNodes(dice, cluster), apps: [] };
  const story = [site.nodes.map(({ zone, cpu }) => `${cpu} CPUs in ${zone}`).join(", ")];
  const extras = drawExtras(new Dice(`judge/${seed}/extras`), cluster);
  story.push(...(await extras.first()));
  const workloads = await trim(site, await addWorkloads(site, story));
  await addBudgets(site, workloads, story);
  if (dice.chance(0.4)) {
    const mishap = dice.pick(Object.keys(mishaps));
    await mishaps[mishap]!(site, workloads);
    story.push(mishap);
  }
  story.push(...(await extras.last()));
  return { maxUnavailable, surge, story };
}
