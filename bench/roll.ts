import { Cluster } from "../test/support/cluster.ts";
import { kubeletTask, type PlaybookOptions } from "../test/support/runners.ts";
import { POD_TIMING } from "./drain.ts";
import { median, printTable, progress, type Target } from "./report.ts";

const NODES = 12;
const ZONES = ["a", "b", "c"];
const DEPLOYMENTS = 8;
const REPLICAS = 6;

const kubectl = (args: string) => ({ "ansible.builtin.command": `kubectl ${args}` });

const ROLLS = {
  "slipway, 4 at a time": (version: string): PlaybookOptions => ({
    tasks: [kubeletTask(version)],
    vars: { slipway_max_unavailable: 4, slipway_target_version: version },
  }),
  "kubectl drain, serial: 1": (version: string): PlaybookOptions => ({
    playbook: [
      {
        hosts: "nodes",
        serial: 1,
        gather_facts: false,
        tasks: [
          kubectl("drain {{ inventory_hostname }} --ignore-daemonsets"),
          kubeletTask(version),
          kubectl(
            `wait node/{{ inventory_hostname }} --for=jsonpath={.status.nodeInfo.kubeletVersion}=${version}`,
          ),
          kubectl("uncordon {{ inventory_hostname }}"),
        ],
      },
    ],
  }),
};

type Roll = keyof typeof ROLLS;
type Figures = Record<"seconds" | "evictions" | "breaches" | "nodesOut", number>;

async function measureRoll(roll: Roll): Promise<Figures> {
  const cluster = await Cluster.open();
  const version = `v${cluster.sandbox.version}`;
  await Promise.all(
    ZONES.map((zone) => cluster.nodes(NODES / ZONES.length, { zone, version: `v1.${cluster.minor - 1}.0` })),
  );
  const addApp = async () =>
    cluster.budget(await cluster.deployment({ replicas: REPLICAS, ...POD_TIMING }), { maxUnavailable: 1 });
  await Promise.all([cluster.daemonSet(POD_TIMING), ...Array.from({ length: DEPLOYMENTS }, addApp)]);
  const watcher = await cluster.watch();

  const { status, ms, output } = await cluster.runPlaybook(ROLLS[roll](version));

  const nodes = await cluster.list("Node");
  if (
    status !== 0 ||
    nodes.some((node) => node.spec.unschedulable || node.status.nodeInfo.kubeletVersion !== version)
  ) {
    throw new Error(`${roll} did not upgrade every node:\n${output}`);
  }
  const { breaches, maxNodesOut } = await watcher.seen();
  const evictions = (await cluster.audit.evictions()).length;
  await cluster.close();
  progress(`${roll}: ${(ms / 1000).toFixed(1)} s`);
  return { seconds: ms / 1000, evictions, breaches: breaches.length, nodesOut: maxNodesOut };
}

export async function compareRolls(runs: number): Promise<Target[]> {
  const figures = new Map(Object.keys(ROLLS).map((roll) => [roll as Roll, [] as Figures[]]));
  for (let run = 0; run < runs; run++)
    for (const [roll, taken] of figures) taken.push(await measureRoll(roll));
  const all = (roll: Roll, figure: keyof Figures): number[] =>
    figures.get(roll)!.map((taken) => taken[figure]);
  const breachesOf = (roll: Roll): number => all(roll, "breaches").reduce((total, count) => total + count);
  printTable(
    `Rolling ${NODES} nodes with ${DEPLOYMENTS} Deployments of ${REPLICAS} pods, each under maxUnavailable: 1 (runs: ${runs})`,
    ["Playbook", "Median", "Evictions", "Broken budgets", "Most nodes out"],
    [...figures.keys()].map((roll) => [
      roll,
      `${median(all(roll, "seconds")).toFixed(1)} s`,
      String(median(all(roll, "evictions"))),
      String(breachesOf(roll)),
      String(Math.max(...all(roll, "nodesOut"))),
    ]),
  );
  const breaches = breachesOf("slipway, 4 at a time");
  return [
    {
      work: `a roll of ${NODES} nodes`,
      target: "no broken budget",
      measured: String(breaches),
      met: breaches === 0,
    },
  ];
}
