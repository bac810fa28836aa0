import type { Manifest } from "../sandbox/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { CloudNativePg } from "../support/operators/cloudnative-pg.ts";
import { Longhorn } from "../support/operators/longhorn.ts";
import type { Dice } from "../soak/dice.ts";
import { workingJob } from "../support/working-job.ts";
import { AT_RISK, SMALL, windowsNode, type Extra } from "./at-risk.ts";

const longhorn: Extra = async (dice, cluster) => {
  const nodes = [...cluster.nodeNames];
  const replicas = dice.pick([1, 2, 2, 3, 3, 3]);
  const first = dice.between(0, nodes.length - replicas);
  const storage = await Longhorn.start(cluster, { nodes });
  const volume = await storage.volume("data-queue-0", nodes.slice(first, first + replicas));
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: claim }];
  await cluster.statefulSet({ name: "queue", ...SMALL, spec: { volumeClaimTemplates } });
  await cluster.waitFor(volume, ({ status }) => status.robustness === "healthy");
  return `a Longhorn volume of ${replicas} replicas`;
};

const postgres: Extra = async (dice, cluster) => {
  const instances = dice.pick([1, 2, 2, 3, 3, 3]);
  const enablePDB = instances > 1 || dice.chance(0.5);
  await CloudNativePg.start(cluster, { instances, enablePDB, ...SMALL });
  return `CloudNativePG with ${instances} instances${enablePDB ? "" : " and no budget"}`;
};

const job: Extra = async (dice, cluster) => {
  const kind = dice.pick([
    "running",
    "working",
    "working",
    "never retried",
    "finished",
    "finished",
    "guarded",
  ]);
  if (kind === "working") {
    await workingJob(cluster, 2000, { name: "job", ...SMALL });
    return "a Job that is never retried, and ends 2 s after its node's cordon";
  }
  const created = await cluster.job({
    name: "job",
    ...SMALL,
    spec: { backoffLimit: kind === "never retried" ? 0 : 6 },
    ...(kind === "finished" && { finishes: { phase: "Succeeded" } }),
  });
  if (kind === "guarded") {
    const form = dice.pick([{ maxUnavailable: 1 }, { minAvailable: 0 }, { minAvailable: 1 }]);
    await cluster.budget(created, form);
    return `a Job under ${JSON.stringify(form)}`;
  }
  if (kind !== "finished" || dice.chance(0.5)) return `a ${kind} Job`;
  // As when a chart's migration has the labels of its Deployment.
  const form = dice.pick([{ maxUnavailable: 1 }, { minAvailable: 1 }]);
  const chart = await cluster.deployment({ name: "chart", replicas: 2, ...SMALL });
  const matchExpressions = [{ key: "app", operator: "In", values: ["job", "chart"] }];
  await cluster.budget(chart, { ...form, spec: { selector: { matchExpressions } } });
  return `a finished Job and a Deployment under one budget, ${JSON.stringify(form)}`;
};

const tolerant: Extra = async (dice, cluster) => {
  const toleration = dice.pick([{}, { effect: "NoSchedule" }, { key: "node.kubernetes.io/unschedulable" }]);
  const replicas = dice.between(1, 2);
  const podSpec = { tolerations: [{ operator: "Exists", ...toleration }] };
  const created = await cluster.deployment({ name: "tolerant", replicas, ...SMALL, podSpec });
  const isGuarded = dice.chance(0.4);
  if (isGuarded) await cluster.budget(created, { maxUnavailable: 1 });
  return `${replicas} pods that tolerate ${JSON.stringify(toleration)}${isGuarded ? ", under a budget" : ""}`;
};

const daemons: Extra = async (_dice, cluster) => {
  await cluster.daemonSet({ name: "daemon", ...SMALL, wait: false });
  return "a DaemonSet";
};

const quota: Extra = async (dice, cluster) => {
  const pods = (await cluster.list("Pod")).filter(({ status }) => status.phase !== "Succeeded");
  const resource = dice.pick(["pods", "requests.cpu"]);
  const spare = dice.pick([-1, 0, 0, 1, 10]);
  // The quota's own count is the only one that is sure to be what admission uses.
  const created = await cluster.create({
    kind: "ResourceQuota",
    metadata: { name: "quota" },
    spec: { hard: { [resource]: "1000" } },
  });
  const used: string = (await cluster.waitFor(created, ({ status }) => status.used)).status.used[resource];
  const millis = used.endsWith("m") ? parseInt(used) : Number(used) * 1000;
  const hard = resource === "pods" ? `${pods.length + spare}` : `${Math.max(0, millis + spare * 250)}m`;
  const { spec } = await cluster.patch(created, { spec: { hard: { [resource]: hard } } });
  await cluster.waitFor(created, ({ status }: Manifest) => status.hard[resource] === spec.hard[resource]);
  return `a quota of ${hard} ${resource}, with ${used} used`;
};

const podSecurity: Extra = async (dice, cluster) => {
  const mode = dice.pick(["enforce", "enforce", "enforce", "warn"]);
  const level = dice.pick(["privileged", "baseline", "baseline", "baseline", "restricted"]);
  const labels = { [`pod-security.kubernetes.io/${mode}`]: level };
  await cluster.patch(["Namespace", cluster.namespace], { metadata: { labels } });
  return `Pod Security: ${mode} ${level}`;
};

const BEFORE: [Extra, number][] = [
  [daemons, 0.25],
  [longhorn, 0.2],
  [postgres, 0.2],
  [job, 0.4],
  [tolerant, 0.25],
  ...AT_RISK,
];

/** Draws the extras: `first` while the nodes have room, and `last` once every pod is placed. */
export function drawExtras(dice: Dice, cluster: Cluster): Record<"first" | "last", () => Promise<string[]>> {
  const before = BEFORE.filter(([, odds]) => dice.chance(odds)).map(([extra]) => extra);
  // Real Longhorn has a namespace of its own, which the applications' rules do not reach.
  const after = before.includes(longhorn) ? [] : [quota, podSecurity].filter(() => dice.chance(0.25));
  // A pod that runs everywhere would never start there.
  if (dice.chance(0.08) && ![daemons, longhorn].some((one) => before.includes(one))) after.push(windowsNode);
  const add = (extras: Extra[]) => async (): Promise<string[]> => {
    const story: string[] = [];
    for (const extra of extras) story.push(await extra(dice, cluster));
    return story;
  };
  return { first: add(before), last: add(after) };
}
