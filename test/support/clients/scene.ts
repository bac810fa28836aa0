import { setTimeout as sleep } from "node:timers/promises";
import { conditionOf, type Manifest } from "../../sandbox/api.ts";
import { waitFor } from "../../sandbox/wait.ts";
import type { Cluster } from "../cluster.ts";
import { laneProxy } from "../lanes.ts";
import { restartTask } from "../restart-task.ts";
import type { PlaybookOptions, PlaybookOutcome } from "../runners.ts";
import { CONTROLLER_DELAY_MS, followExclusions, startBalancer } from "./balancer.ts";
import { startRequests, startWrites, type Tally } from "./load.ts";
import { etcdCluster, httpService, place } from "./workloads.ts";

export interface Scene {
  nodes: number;
  /** How long an upgrade takes a node away. */
  downMs: number;
  /** How much work the Job has left when the playbook starts. */
  jobMs: number;
  /** Gives each workload the budget that protects it and lets a drain finish, where there is one. */
  budgets?: boolean;
}

/** A way to run `upgrade` on every node, which takes it to `version`. */
export type Playbook = (upgrade: Manifest, version: string) => PlaybookOptions;

export interface Outcome {
  run: PlaybookOutcome;
  requests: Tally;
  writes: Tally;
  jobsLost: number;
}

/** The role, with no setting but its width and the balancer's wait. */
export const byRole =
  (width: number): Playbook =>
  (upgrade, version) => ({
    tasks: [upgrade],
    vars: {
      slipway_target_version: version,
      slipway_max_unavailable: width,
      slipway_load_balancer_wait: CONTROLLER_DELAY_MS / 1000 + 1,
    },
  });

async function build(cluster: Cluster, scene: Scene) {
  const version = `v1.${cluster.minor - 1}.0`;
  const nodes = await Promise.all(
    Array.from({ length: scene.nodes }, (_, index) =>
      cluster.node({
        name: cluster.unique(`node${String(index + 1).padStart(2, "0")}`),
        version,
        unschedulable: true,
      }),
    ),
  );
  const [lone, scaled, pair, local, etcd, job] = await Promise.all([
    httpService(cluster, "lone", 1),
    httpService(cluster, "scaled", 1),
    httpService(cluster, "pair", 2),
    httpService(cluster, "local", 1, { externalTrafficPolicy: "Local" }),
    etcdCluster(cluster),
    cluster.job({ name: "job", spec: { backoffLimit: 0 }, wait: false }),
  ]);
  await cluster.create({
    kind: "HorizontalPodAutoscaler",
    metadata: { name: "scaled" },
    spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "scaled" }, maxReplicas: 4 },
  });
  const places: [Manifest, number[]][] = [
    [job, [0]],
    [lone.deployment, [1]],
    [etcd.statefulSet, [2, 2, 7]],
    [pair.deployment, [4, 4]],
    [local.deployment, [5]],
    [scaled.deployment, [9]],
  ];
  for (const [workload, indexes] of places)
    await place(
      cluster,
      workload,
      indexes.map((index) => nodes[index % nodes.length]!),
    );
  await Promise.all(nodes.map((node) => cluster.uncordon(node)));
  await Promise.all(places.map(([workload]) => cluster.settled(workload)));
  if (scene.budgets) {
    // Over a lone replica, a budget either protects nothing or stops kubectl for good.
    await cluster.budget(pair.deployment, { maxUnavailable: 1 });
    await cluster.budget(etcd.statefulSet, { maxUnavailable: 1 });
    await cluster.budget(job, { minAvailable: 1 });
  }
  const balancer = await startBalancer(
    cluster,
    [lone, scaled, pair, local].map(({ service }) => service),
  );
  await followExclusions(cluster, balancer);
  return { urls: balancer.urls, members: etcd.members, job };
}

/** Rolls a cluster that has real clients, and counts what they lost. */
export async function rollUnderLoad(cluster: Cluster, scene: Scene, playbook: Playbook): Promise<Outcome> {
  const { urls, members, job } = await build(cluster, scene);
  const version = `v${cluster.sandbox.version}`;
  const options = playbook(restartTask({ version, downMs: scene.downMs }), version);
  const lane = cluster.shared && {
    slipway_kubeconfig: (await laneProxy(cluster)).kubeconfig,
    slipway_namespace: cluster.namespace,
  };
  const [worker] = await cluster.podsOf(job);
  const [stopRequests, stopWrites] = [startRequests(urls), startWrites(members)];
  const working = sleep(scene.jobMs).then(() =>
    // The pod is gone if it was evicted.
    cluster.behave(worker!, { finishes: { phase: "Succeeded" } }).catch(() => undefined),
  );

  const run = await cluster.runPlaybook({ ...options, vars: { ...options.vars, ...lane } });

  // The clients go on until the balancer has caught up with the playbook's last act.
  await Promise.all([working, sleep(CONTROLLER_DELAY_MS + 500)]);
  const [requests, writes] = await Promise.all([stopRequests(), stopWrites()]);
  const isBack = ({ spec, status }: Manifest) =>
    !spec.unschedulable && status.nodeInfo.kubeletVersion === version;
  if (run.status !== 0 || !(await cluster.list("Node", { labels: cluster.lane })).every(isBack))
    throw new Error(`Not every node was upgraded:\n${run.output}`);
  const ended = await waitFor("the Job to end", async () => {
    const now = await cluster.get(job);
    return conditionOf(now, "Complete") ?? conditionOf(now, "Failed");
  });
  return { run, requests, writes, jobsLost: Number(ended.type === "Failed") };
}
