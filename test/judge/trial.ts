import { setTimeout as sleep } from "node:timers/promises";
import { drain, manageNode, upgradePlan, waitForWorkloads, type Finding } from "../../src/index.ts";
import { isReady, type Manifest } from "../sandbox/api.ts";
import { Cluster } from "../support/cluster.ts";
import { temporaryFile } from "../support/process.ts";
import { buildScenario, type Scenario } from "./scenario.ts";

/** A roll sticks when no pod has changed for longer than the scheduler's longest back-off, of 10 s. */
const STILL_MS = 12_000;
const KINDS = ["Pod", "PodDisruptionBudget", "Deployment", "StatefulSet", "PersistentVolumeClaim"];

export interface Trial extends Scenario {
  seed: number;
  feasible: boolean;
  waves: string[][];
  blockers: Finding[];
  /** Where and why the real roll stuck, if it did. */
  stuck?: string;
  /** What the plan was made from. */
  dump: Manifest;
}

/** As kubectl would print it, if this cluster were alone in the sandbox. */
async function dumpOf(cluster: Cluster): Promise<Manifest> {
  const lists = await Promise.all([
    cluster.list("Node", { labels: cluster.lane }),
    cluster
      .list("PersistentVolume")
      .then((all) => all.filter(({ metadata }) => metadata.name.includes(cluster.id))),
    ...KINDS.map((kind) => cluster.list(kind)),
  ]);
  return { apiVersion: "v1", items: lists.flat(), kind: "List" };
}

/** A budget may go on counting a StatefulSet's pod that is long back. That ends by itself, within two minutes. */
async function countsAnEviction(cluster: Cluster): Promise<boolean> {
  const budgets = await cluster.list("PodDisruptionBudget");
  return budgets.some(({ status }) => Object.keys(status.disruptedPods ?? {}).length > 0);
}

/** Runs a step of the roll, and stops it once the cluster stands still. */
async function untilStill<T>(cluster: Cluster, step: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  const watching = (async () => {
    let [last, stillLooks] = ["", 0];
    // Looks are counted, not seconds, so that a starved machine does not pass for a stuck roll.
    while (await sleep(1000, true, { signal: stop.signal }).catch(() => false)) {
      const pods = await cluster.list("Pod");
      const now = pods.map((pod) => [pod.metadata.uid, pod.spec.nodeName, isReady(pod)]).join();
      const isBusy = pods.some(
        ({ metadata, spec, status }) =>
          metadata.deletionTimestamp || (spec.nodeName && status.phase === "Pending"),
      );
      [last, stillLooks] = [now, now === last && !isBusy ? stillLooks + 1 : 0];
      if (stillLooks * 1000 < STILL_MS) continue;
      if (await countsAnEviction(cluster)) stillLooks = 0;
      else stop.abort();
    }
  })();
  try {
    return await step(stop.signal);
  } finally {
    stop.abort();
    await watching;
  }
}

/** The playbook's steps, without the upgrade itself. Gives where it stuck. */
async function roll(cluster: Cluster, waves: string[][], surge: boolean): Promise<string | undefined> {
  const { kubeconfig } = cluster;
  const setSchedulable = async (node: string[], schedulable: boolean): Promise<void> => {
    const { failed, msg } = await manageNode({
      kubeconfig,
      node,
      schedulable,
      owned_only: schedulable,
      connect_timeout: 30,
    });
    if (failed) throw new Error(msg);
  };
  for (const [index, wave] of waves.entries()) {
    await setSchedulable(wave, false);
    const common = { kubeconfig, timeout: 300, connect_timeout: 30 };
    const drains = await untilStill(cluster, (signal) =>
      Promise.all(wave.map((name) => drain({ ...common, name, surge }, { signal }))),
    );
    const failed = drains.find((result) => result.failed);
    if (failed) return `wave ${index + 1}: ${failed.msg}`;
    await setSchedulable(wave, true);
    const workloads = drains.flatMap((result) => result.workloads ?? []);
    const back = await untilStill(cluster, (signal) =>
      waitForWorkloads({ ...common, workloads } as never, { signal }),
    );
    if (back.failed) return `after wave ${index + 1}: ${back.msg}`;
  }
  return undefined;
}

/** Plans a seed's cluster, then really rolls it in the plan's waves, whatever the plan said. */
export async function tryCluster(seed: number): Promise<Trial> {
  const cluster = await Cluster.open({ shared: true });
  try {
    const scenario = await buildScenario(seed, cluster);
    const { maxUnavailable, surge } = scenario;
    const dump = await dumpOf(cluster);
    const snapshot = temporaryFile("dump.json", JSON.stringify(dump));
    const { feasible, waves, findings, msg } = await upgradePlan({
      snapshot,
      max_unavailable: maxUnavailable,
      surge,
    });
    if (feasible === undefined || !waves) throw new Error(`seed ${seed} was not planned: ${msg}`);
    const blockers = findings.filter(({ severity }) => severity === "error");
    return { ...scenario, seed, feasible, waves, blockers, stuck: await roll(cluster, waves, surge), dump };
  } finally {
    await cluster.close();
  }
}

export function verdictOn({
  feasible,
  stuck,
}: Trial): "both finish" | "both stick" | "too careful" | "UNSOUND" {
  if (feasible) return stuck ? "UNSOUND" : "both finish";
  return stuck ? "both stick" : "too careful";
}

export function accountOf(trial: Trial): string {
  const { seed, story, maxUnavailable, surge, waves, blockers, stuck } = trial;
  return [
    `seed ${seed}: ${verdictOn(trial)} (max_unavailable ${maxUnavailable}, surge ${surge})`,
    story.join("; "),
    `waves: ${waves.map((wave) => wave.join("+")).join(", ")}`,
    ...blockers.map(
      ({ code, object, node, message }) => `plan: ${code}: ${object.name} on ${node}: ${message}`,
    ),
    `roll: ${stuck ?? "finished"}`,
  ].join("\n  ");
}
