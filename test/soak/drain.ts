import type { Manifest } from "../sandbox/api.ts";
import { Cluster } from "../support/cluster.ts";
import type { Watcher } from "../support/watcher.ts";
import { Dice } from "./dice.ts";
import { injectFaults, interrupt } from "./mischief.ts";
import type { Trial } from "./soak.ts";
import { expireStaleEntries } from "./stale-entries.ts";

/** The first five are harm. The last is a rerun that failed, or a cordon of ours that could not be lifted. */
const COUNTERS = [
  "false successes",
  "broken budgets",
  "wrongly evicted pods",
  "lifted admin cordons",
  "surges left behind",
  "unfinished reruns",
] as const;

type Violations = Record<(typeof COUNTERS)[number], string[]>;

interface Scene {
  node: string;
  surge: boolean;
  adminCordon: "none" | "plain" | "over a stale annotation";
  deployments: Manifest[];
}

const isDaemon = (pod: Manifest): boolean => pod.metadata.ownerReferences?.[0].kind === "DaemonSet";
const nameOf = (object: Manifest): string => object.metadata.name;

async function setScene(cluster: Cluster, dice: Dice): Promise<Scene> {
  const [node, neighbour] = await cluster.nodes(3);
  const timing = () => ({ startMs: dice.between(20, 400), stopMs: dice.between(20, 300) });
  const guarded = async (coming: Promise<Manifest>, budget: Manifest | undefined): Promise<Manifest> => {
    const workload = await coming;
    if (budget) await cluster.budget(workload, budget);
    return workload;
  };
  const surge = dice.chance(0.5);
  const replicas = dice.between(2, 4);
  const workloads = await Promise.all([
    guarded(
      cluster.deployment({ name: "web", on: node, replicas, ...timing() }),
      dice.pick([{ maxUnavailable: 1 }, { minAvailable: replicas - 1 }, { minAvailable: "50%" }, undefined]),
    ),
    guarded(
      cluster.statefulSet({ name: "db", on: node, replicas: 2, ...timing() }),
      dice.pick([{ maxUnavailable: 1 }, undefined]),
    ),
    cluster.deployment({ name: "bystander", on: neighbour }),
    surge && guarded(cluster.deployment({ name: "solo", on: node, ...timing() }), { minAvailable: 1 }),
    dice.chance(0.3) && cluster.daemonSet(),
  ]);
  const adminCordon = dice.pick(["none", "none", "plain", "over a stale annotation"] as const);
  if (adminCordon === "over a stale annotation") {
    const { status, stderr } = await cluster.runCli(["cordon", node]);
    if (status !== 0) throw new Error(stderr);
    await cluster.uncordon(node);
  }
  if (adminCordon !== "none") await cluster.cordon(node);
  const deployments = workloads.filter(
    (workload): workload is Manifest => workload && workload.kind === "Deployment",
  );
  return { node, surge, adminCordon, deployments };
}

/** Judges by the API server's objects, its audit log and a watch: never by what slipway says. */
async function judge(
  cluster: Cluster,
  scene: Scene,
  watcher: Watcher,
  violations: Violations,
): Promise<void> {
  const { node, surge, adminCordon, deployments } = scene;
  const { breaches, removed, nodesOut } = await watcher.seen();
  const ourDoing = (await cluster.audit.writes()).filter(({ resource }) => resource.startsWith("pods"));
  // When a surge is undone, the ReplicaSet removes the spare pod.
  const isSpare = (pod: Manifest): boolean =>
    surge &&
    ["web", "solo"].includes(pod.metadata.labels.app) &&
    !ourDoing.some(({ name }) => name === nameOf(pod));
  const wronged = removed.filter((pod) => isDaemon(pod) || (pod.spec.nodeName !== node && !isSpare(pod)));
  violations["broken budgets"].push(...breaches);
  violations["wrongly evicted pods"].push(...wronged.map((pod) => `${nameOf(pod)} on ${pod.spec.nodeName}`));
  if (adminCordon !== "none" && nodesOut.some((out) => !out.includes(node))) {
    violations["lifted admin cordons"].push(adminCordon);
  }
  if (adminCordon === "none" && (await cluster.isCordoned(node)))
    violations["unfinished reruns"].push("still cordoned");
  for (const before of deployments) {
    const { spec, metadata } = await cluster.get(before);
    const pods = (await cluster.podsOf(before)).filter((pod) => !pod.metadata.deletionTimestamp);
    const marks = [metadata, ...pods.map((pod) => pod.metadata)]
      .flatMap(({ labels, annotations }) => Object.keys({ ...labels, ...annotations }))
      .filter((key) => key.startsWith("slipway"));
    if (JSON.stringify(spec) !== JSON.stringify(before.spec) || marks.length > 0) {
      violations["surges left behind"].push(
        `${metadata.name}: ${spec.replicas} replicas, marks: ${marks.join()}`,
      );
    }
  }
}

async function budgetHistory(cluster: Cluster): Promise<string> {
  const budgets = (await cluster.list("PodDisruptionBudget")).map(({ metadata, status }) => {
    const { conditions, ...counts } = status;
    return `${metadata.name}: ${JSON.stringify(counts)}`;
  });
  const evictions = (await cluster.audit.requests())
    .filter(({ resource }) => resource === "pods/eviction")
    .map(({ name, status }) => `${name} ${status}`);
  return [`the evictions were answered: ${evictions.join(", ")}`, ...budgets].join("\n");
}

/** One drain under faults, most often killed; its rerun, under faults too; and `uncordon --owned-only`. */
export async function runDrain(seed: number, number: number): Promise<Trial> {
  const diceFor = (part: string): Dice => new Dice(`${seed}/${number}/${part}`);
  const violations = Object.fromEntries(COUNTERS.map((counter) => [counter, [] as string[]])) as Violations;
  const log: string[] = [];
  const cluster = await Cluster.open({ shared: true });
  const ended = new AbortController();
  const staleEntries = expireStaleEntries(cluster, ended.signal);
  try {
    const scene = await setScene(cluster, diceFor("scene"));
    const { node, surge, adminCordon } = scene;
    const watcher = await cluster.watch();
    let faults = 0;

    const attempt = async (part: string, args: string[], killChance = 0) => {
      const dice = diceFor(part);
      const proxy = await cluster.proxy({ http1Only: dice.chance(0.2) });
      const run = cluster.runCli([...args, "--timeout", "60s", "--kubeconfig", proxy.kubeconfig]);
      if (dice.chance(killChance)) interrupt(proxy, run, dice);
      const injected = injectFaults(proxy, dice);
      const outcome = await run;
      faults += injected.length;
      log.push(...injected, `${part} ended with ${outcome.status ?? outcome.signal}:\n${run.output()}`);
      return outcome;
    };
    const drain = async (part: string, killChance: number) => {
      const outcome = await attempt(
        part,
        ["drain", node, "--ignore-daemonsets", ...(surge ? ["--surge"] : [])],
        killChance,
      );
      if (outcome.status !== 0) return outcome;
      const left = (await cluster.podsOn(node)).filter((pod) => !isDaemon(pod)).map(nameOf);
      if (left.length > 0) violations["false successes"].push(`${part} left ${left.join(", ")}`);
      else if (!(await cluster.isCordoned(node)))
        violations["false successes"].push(`${part} left no cordon`);
      return outcome;
    };

    const first = await drain("drain", 0.75);
    if ((await drain("rerun", 0)).status !== 0)
      violations["unfinished reruns"].push(await budgetHistory(cluster));
    await attempt("uncordon", ["uncordon", node, "--owned-only"]);
    await judge(cluster, scene, watcher, violations);

    ended.abort();
    const endured = {
      faults,
      SIGKILLs: Number(first.signal === "SIGKILL"),
      surges: Number(surge),
      "admin cordons": Number(adminCordon !== "none"),
      evictions: (await cluster.audit.evictions()).length,
      "stale budget entries": await staleEntries,
    };
    return { number, violations, endured, log };
  } finally {
    ended.abort();
    await staleEntries;
    await cluster.close();
  }
}
