import { byRole, type Playbook } from "../test/support/clients/scene.ts";
import { Cluster } from "../test/support/cluster.ts";
import { kubeletTask } from "../test/support/runners.ts";
import { POD_TIMING } from "./drain.ts";
import { median, printTable, progress, type Target } from "./report.ts";

const ZONES = ["a", "b", "c"];
const DEPLOYMENTS = 8;
const REPLICAS = 6;
const PODS = DEPLOYMENTS * REPLICAS;

const kubectl = (args: string) => ({ "ansible.builtin.command": `kubectl ${args}` });

export const byKubectl =
  (serial: number | string): Playbook =>
  (upgrade, version) => {
    const isUpgraded = `--for=jsonpath={.status.nodeInfo.kubeletVersion}=${version}`;
    const tasks = [
      kubectl("drain {{ inventory_hostname }} --ignore-daemonsets"),
      upgrade,
      kubectl(`wait node/{{ inventory_hostname }} ${isUpgraded}`),
      kubectl("uncordon {{ inventory_hostname }}"),
    ];
    return { playbook: [{ hosts: "nodes", serial, gather_facts: false, tasks }] };
  };

type Figures = Record<"seconds" | "evictions" | "breaches" | "nodesOut", number>;

async function clusterOf(nodes: number, zones = ZONES): Promise<Cluster> {
  const cluster = await Cluster.open();
  const version = `v1.${cluster.minor - 1}.0`;
  await Promise.all(zones.map((zone) => cluster.nodes(nodes / zones.length, { zone, version })));
  return cluster;
}

/** Milliseconds, after a check that every node is upgraded and in service. */
async function roll(cluster: Cluster, playbook: Playbook): Promise<number> {
  const version = `v${cluster.sandbox.version}`;
  const { status, ms, output } = await cluster.runPlaybook(playbook(kubeletTask(version), version));
  const nodes = await cluster.list("Node");
  if (
    status !== 0 ||
    nodes.some((node) => node.spec.unschedulable || node.status.nodeInfo.kubeletVersion !== version)
  )
    throw new Error(`Not every node was upgraded:\n${output}`);
  return ms;
}

async function measureRoll(playbook: Playbook): Promise<Figures> {
  const cluster = await clusterOf(12);
  const addApp = async () =>
    cluster.budget(await cluster.deployment({ replicas: REPLICAS, ...POD_TIMING }), { maxUnavailable: 1 });
  await Promise.all([cluster.daemonSet(POD_TIMING), ...Array.from({ length: DEPLOYMENTS }, addApp)]);
  const watcher = await cluster.watch();

  const ms = await roll(cluster, playbook);

  const { breaches, maxNodesOut } = await watcher.seen();
  const evictions = (await cluster.audit.evictions()).length / PODS;
  await cluster.close();
  return { seconds: ms / 1000, evictions, breaches: breaches.length, nodesOut: maxNodesOut };
}

const ROLLS = [
  { title: "kubectl drain, serial: 1", playbook: byKubectl(1) },
  { title: "the role, one at a time", playbook: byRole(1), times: 1, evictions: 1.15 },
  { title: "the role, four at a time", playbook: byRole(4), times: 1.8, evictions: 1.2 },
];

export async function compareRolls(runs: number): Promise<Target[]> {
  const taken = ROLLS.map((): Figures[] => []);
  for (let run = 0; run < runs; run++)
    for (const [index, { title, playbook }] of ROLLS.entries()) {
      taken[index]!.push(await measureRoll(playbook));
      progress(`${title}: ${JSON.stringify(taken[index]!.at(-1))}`);
    }
  const rows = ROLLS.map((one, index) => {
    const all = (figure: keyof Figures): number[] => taken[index]!.map((figures) => figures[figure]);
    const [seconds, perPod] = [median(all("seconds")), median(all("evictions"))];
    return {
      ...one,
      seconds,
      perPod,
      breaches: all("breaches").reduce((a, b) => a + b),
      out: Math.max(...all("nodesOut")),
    };
  });
  printTable(
    `Rolling 12 nodes with ${DEPLOYMENTS} Deployments of ${REPLICAS} pods, each under maxUnavailable: 1 (runs: ${runs})`,
    ["Playbook", "Median", "Evictions a pod", "Broken budgets", "Most nodes out"],
    rows.map(({ title, seconds, perPod, breaches, out }) => [
      title,
      `${seconds.toFixed(1)} s`,
      perPod.toFixed(2),
      String(breaches),
      String(out),
    ]),
  );
  return rows.flatMap(({ title: work, seconds, perPod, breaches, times, evictions }) => {
    if (!times) return [];
    const ratio = rows[0]!.seconds / seconds;
    return [
      {
        work,
        target: `${times} times as fast as kubectl`,
        measured: `${ratio.toFixed(2)} times`,
        met: ratio >= times,
      },
      {
        work,
        target: `at most ${evictions} evictions a pod`,
        measured: perPod.toFixed(2),
        met: perPod <= evictions,
      },
      { work, target: "no broken budget", measured: String(breaches), met: breaches === 0 },
    ];
  });
}

const WAVE = 6;

/** Seconds from the cordon of a wave of six empty nodes to that of the next wave. */
async function measureWave(nodes: number): Promise<number> {
  const cluster = await clusterOf(nodes, ["a"]);
  await roll(cluster, byRole(WAVE));
  const { waves } = (await cluster.runCli(["report", "-o", "json"])).json();
  const spans = waves
    .slice(0, -1)
    .flatMap(({ nodes, seconds }: any) => (nodes.length === WAVE ? seconds : []));
  await cluster.close();
  return median(spans);
}

export async function compareWaves(runs: number): Promise<Target[]> {
  const [small, large]: number[][] = [[], []];
  for (let run = 0; run < runs; run++) {
    small!.push(await measureWave(12));
    large!.push(await measureWave(60));
    progress(`a wave: ${small!.at(-1)} s among 12 nodes, ${large!.at(-1)} s among 60`);
  }
  const [few, many] = [median(small!), median(large!)];
  printTable(
    `A wave of ${WAVE} empty nodes (runs: ${runs})`,
    ["Among 12 nodes", "Among 60 nodes"],
    [[`${few.toFixed(2)} s`, `${many.toFixed(2)} s`]],
  );
  const measured = `${(many / few).toFixed(2)} times`;
  return [
    {
      work: "a wave among 60 nodes",
      target: "within 1.5 times that among 12",
      measured,
      met: many <= 1.5 * few,
    },
  ];
}
