import type { Manifest } from "../sandbox/api.ts";
import { expireStaleEntries } from "../soak/stale-entries.ts";
import { Cluster } from "../support/cluster.ts";
import { installKinds } from "../support/operators/kinds.ts";
import { Roll } from "./roll.ts";
import { buildScenario, type Scenario } from "./scenario.ts";

const OPERATORS = ["Volume", "Replica", "InstanceManager", "Cluster"] as const;
const KINDS =
  "Pod PodDisruptionBudget Deployment ReplicaSet StatefulSet DaemonSet Job PersistentVolumeClaim ResourceQuota";

export interface Trial extends Scenario {
  seed: number;
  waves: string[][];
  /** Why the plan refused the roll, if it did. */
  blockers: Manifest[];
  /** Where and why the real roll stuck, if it did. */
  stuck?: string;
  podsCompared: number;
  disagreements: string[];
  /** The cluster as it was planned. */
  dump: Manifest;
}

/** As kubectl would print it, if this cluster were alone in the sandbox. */
async function dumpOf(cluster: Cluster): Promise<Manifest> {
  const lists = await Promise.all([
    cluster.get(["Namespace", cluster.namespace]),
    ...["Node", "PersistentVolume"].map((kind) => cluster.list(kind, { labels: cluster.lane })),
    ...[...KINDS.split(" "), ...OPERATORS].map((kind) => cluster.list(kind)),
  ]);
  return { apiVersion: "v1", items: lists.flat(), kind: "List" };
}

/** Trials share the operators' kinds, so they all run inside one call of this. */
export async function withOperators<T>(trials: () => Promise<T>): Promise<T> {
  const holder = await Cluster.open({ shared: true });
  try {
    await installKinds(holder, ...OPERATORS);
    return await trials();
  } finally {
    await holder.close();
  }
}

/** Plans a seed's cluster, then really rolls it in the plan's waves, whatever the plan said. */
export async function tryCluster(seed: number): Promise<Trial> {
  const cluster = await Cluster.open({ shared: true });
  const ended = new AbortController();
  const staleEntries = expireStaleEntries(cluster, ended.signal);
  try {
    const scenario = await buildScenario(seed, cluster);
    const roll = await Roll.open(cluster, scenario);
    const dump = await dumpOf(cluster);
    const { blockers, waves } = await roll.begin();
    const stuck = await roll.go(waves);
    const { podsCompared, disagreements } = roll;
    return { ...scenario, seed, waves, blockers, stuck, podsCompared, disagreements, dump };
  } finally {
    ended.abort();
    await staleEntries;
    await cluster.close();
  }
}

export const VERDICTS = ["both finish", "both stick", "too careful", "UNSOUND"] as const;

export function verdictOn({ blockers, stuck }: Trial): (typeof VERDICTS)[number] {
  if (blockers.length === 0) return stuck ? "UNSOUND" : "both finish";
  return stuck ? "both stick" : "too careful";
}

export function accountOf(trial: Trial): string {
  const { seed, story, maxUnavailable, surge, waves, blockers, stuck, disagreements } = trial;
  return [
    `seed ${seed}: ${verdictOn(trial)} (max_unavailable ${maxUnavailable}, surge ${surge})`,
    story.join("; "),
    `waves: ${waves.map((wave) => wave.join("+")).join(", ")}`,
    ...blockers.map(
      ({ code, object, node, message }) => `plan: ${code}: ${object.name} on ${node}: ${message}`,
    ),
    `roll: ${stuck ?? "finished"}`,
    ...disagreements.map((line) => `DISAGREEMENT: ${line}`),
  ].join("\n  ");
}
