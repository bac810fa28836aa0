import type { Manifest } from "../sandbox/api.ts";
import { expireStaleEntries } from "../soak/stale-entries.ts";
import { Cluster } from "../support/cluster.ts";
import { installKinds } from "../support/operators/kinds.ts";
import { JOB_CODES } from "./agreement.ts";
import { isAbout, isNamed, watchForHarm, type Harm } from "./harm.ts";
import { Roll } from "./roll.ts";
import { buildScenario, type Scenario } from "./scenario.ts";

const OPERATORS = ["Volume", "Replica", "InstanceManager", "Cluster"] as const;
const KINDS =
  "Pod PodDisruptionBudget Deployment ReplicaSet StatefulSet DaemonSet Job PersistentVolumeClaim ResourceQuota HorizontalPodAutoscaler";

export interface Trial extends Scenario {
  seed: number;
  waves: string[][];
  /** The plan's. */
  findings: Manifest[];
  /** Those for which it refused the roll. */
  blockers: Manifest[];
  harms: Harm[];
  /** Where and why the real roll stuck, if it did. */
  stuck?: string;
  podsCompared: number;
  disagreements: string[];
  /** The cluster as it was planned. */
  dump: Manifest;
  /** What its pods did then. */
  history: string[];
}

/** As kubectl would print it, if this cluster were alone in the sandbox. */
async function dumpOf(cluster: Cluster): Promise<Manifest> {
  const lists = await Promise.all([
    cluster.get(["Namespace", cluster.namespace]),
    ...["Node", "PersistentVolume"].map((kind) => cluster.list(kind, { labels: cluster.lane })),
    ...[...KINDS.split(" "), ...OPERATORS, "PriorityClass", "RuntimeClass"].map((kind) => cluster.list(kind)),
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
    const harmDone = await watchForHarm(cluster);
    const { findings, waves } = await roll.begin();
    const blockers = findings.filter(({ severity }) => severity === "error");
    const stuck = await roll.go(waves);
    const harms = await harmDone();
    const { podsCompared, disagreements, view } = roll;
    const outcome = { harms, stuck, podsCompared, disagreements, history: view.history };
    return { ...scenario, seed, waves, findings, blockers, dump, ...outcome };
  } finally {
    ended.abort();
    await staleEntries;
    await cluster.close();
  }
}

export const VERDICTS = {
  finished: "feasible, and finished with no harm but what the plan named",
  "stopped at a Job": "feasible, and stopped at a Job that the plan named",
  "rightly refused": "refused, and stuck or did harm",
  "too careful": "refused, and finished unharmed",
  STUCK: "feasible, and stuck",
  HARMED: "did harm that the plan did not name",
};

export type Verdict = keyof typeof VERDICTS;

export function verdictOn({ findings, blockers, harms, stuck }: Trial): Verdict {
  if (blockers.length > 0) {
    // A roll that is forced past its blockers may well be down in other places than the plan said.
    const losses = harms.filter(({ kind }) => kind === "loss");
    if (!stuck && losses.some((harm) => !isNamed(harm, findings))) return "HARMED";
    const wasForeseen = ({ to }: Harm) => blockers.some((blocker) => isAbout(blocker, to));
    return stuck || losses.length > 0 || harms.some(wasForeseen) ? "rightly refused" : "too careful";
  }
  const isAtNamedJob = findings.some(
    (one) => JOB_CODES.includes(one.code) && isAbout(one, "job") && stuck?.includes(`${one.code} job`),
  );
  if (stuck && !isAtNamedJob) return "STUCK";
  // A loss needs consent, so to name it in a warning is not enough.
  if (harms.some((harm) => harm.kind === "loss" || !isNamed(harm, findings))) return "HARMED";
  return stuck ? "stopped at a Job" : "finished";
}

export function accountOf(trial: Trial): string {
  const { seed, story, maxUnavailable, surge, waves, findings, harms, stuck, disagreements } = trial;
  return [
    `seed ${seed}: ${verdictOn(trial)} (max_unavailable ${maxUnavailable}, surge ${surge})`,
    story.join("; "),
    `waves: ${waves.map((wave) => wave.join("+")).join(", ")}`,
    ...findings.map(
      ({ severity, code, object, node, message }) =>
        `plan: ${severity} ${code}: ${object.name}${node ? ` on ${node}` : ""}: ${message}`,
    ),
    `roll: ${stuck ?? "finished"}`,
    ...harms.map(
      (harm) => `${isNamed(harm, findings) ? "named" : "unnamed"} ${harm.kind}: ${harm.to} ${harm.what}`,
    ),
    ...disagreements.map((line) => `DISAGREEMENT: ${line}`),
  ].join("\n  ");
}
