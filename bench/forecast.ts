// The plan's forecast beside the real roll, on seeded clusters that have had one roll before.
// npm run bench -- forecast; BENCH_SEEDS=3 takes fewer clusters, and BENCH_AT_ONCE sets how many roll side by side.
import { startSandbox } from "../test/sandbox/sandbox.ts";
import { Dice } from "../test/soak/dice.ts";
import { Cluster } from "../test/support/cluster.ts";
import { kubeletTask } from "../test/support/runners.ts";
import { printTable, printTargets, progress } from "./report.ts";

const SEEDS = Number(process.env.BENCH_SEEDS ?? 30);
/** A roll mostly waits, so a few fit on two cores. More would measure the machine. */
const AT_ONCE = Number(process.env.BENCH_AT_ONCE ?? 3);
const TOLERANCE = 0.25;

interface Trial {
  seed: number;
  waves: number;
  predicted: number;
  real: number;
}

async function addWorkload(cluster: Cluster, dice: Dice): Promise<void> {
  const options = {
    replicas: dice.between(2, 5),
    startMs: dice.pick([100, 500, 1000, 2000, 4000]),
    stopMs: dice.pick([0, 200, 1000, 2500]),
  };
  const workload = await (dice.chance(0.25) ? cluster.statefulSet(options) : cluster.deployment(options));
  if (dice.chance(0.7)) await cluster.budget(workload, { maxUnavailable: dice.pick([1, 1, 2]) });
}

/** A kubeconfig that shows only this cluster's nodes. Otherwise one roll would remove another's steering taints. */
async function ownView(cluster: Cluster): Promise<string> {
  const proxy = await cluster.proxy();
  proxy.before(
    ({ method, path }) => method === "GET" && path === "/api/v1/nodes",
    ({ query }) =>
      query.set("labelSelector", [cluster.nodeSelector, query.get("labelSelector")].filter(Boolean).join()),
    { times: Infinity },
  );
  return proxy.kubeconfig;
}

async function tryCluster(cluster: Cluster, seed: number): Promise<Trial> {
  const dice = new Dice(`forecast ${seed}`);
  const [most, reboot] = [dice.between(1, 2), dice.between(0, 3)];
  const versionAt = (patch: number): string => `v1.${cluster.minor - 1}.${patch}`;
  await cluster.nodes(dice.between(3, 4) + most - 1, { version: versionAt(0) });
  const workloads = Array.from({ length: dice.between(2, 5) }, (_, index) => new Dice(`${seed} ${index}`));
  await Promise.all(workloads.map((own) => addWorkload(cluster, own)));
  const kubeconfig = await ownView(cluster);

  const roll = async (version: string): Promise<number> => {
    const { status, ms, output } = await cluster.runPlaybook({
      tasks: [{ name: "Reboot", "ansible.builtin.raw": `sleep ${reboot}` }, kubeletTask(version)],
      vars: {
        slipway_kubeconfig: kubeconfig,
        slipway_namespace: cluster.namespace,
        slipway_max_unavailable: most,
        slipway_target_version: version,
      },
    });
    if (status !== 0) throw new Error(`the roll of seed ${seed} failed:\n${output}`);
    return ms / 1000;
  };
  await roll(versionAt(1));
  const { estimate, msg } = await cluster.runModule("upgrade_plan", {
    kubeconfig,
    namespace: cluster.namespace,
    max_unavailable: most,
  });
  if (!estimate) throw new Error(`seed ${seed} has no forecast: ${msg}`);
  const real = await roll(versionAt(2));
  progress(`seed ${seed}: forecast ${estimate.seconds} s, real ${real.toFixed(1)} s`);
  return { seed, waves: estimate.waves.length, predicted: estimate.seconds, real };
}

const trials: Trial[] = [];
const seeds = Array.from({ length: SEEDS }, (_, index) => index + 1).values();
async function work(): Promise<void> {
  for (const seed of seeds) {
    const cluster = await Cluster.open({ shared: true });
    trials.push(await tryCluster(cluster, seed).finally(() => cluster.close()));
  }
}

const sandbox = await startSandbox();
await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(() => sandbox.stop());

const errorOf = ({ predicted, real }: Trial): number => predicted / real - 1;
printTable(
  `The forecast beside the whole run of ansible-playbook, ${AT_ONCE} clusters at a time`,
  ["Seed", "Waves", "Forecast", "Real", "Error"],
  trials
    .sort((a, b) => a.seed - b.seed)
    .map((trial) => [
      String(trial.seed),
      String(trial.waves),
      `${trial.predicted} s`,
      `${trial.real.toFixed(1)} s`,
      `${(100 * errorOf(trial)).toFixed(0)}%`,
    ]),
);
const near = trials.filter((trial) => Math.abs(errorOf(trial)) <= TOLERANCE).length;
printTargets([
  {
    work: "the forecast, after one earlier roll",
    target: "within 25% on 9 in 10",
    measured: `${near} of ${trials.length}`,
    met: near >= 0.9 * trials.length,
  },
]);
