import { whoLost } from "../test/support/clients/load.ts";
import { byRole, rollUnderLoad, type Outcome, type Playbook } from "../test/support/clients/scene.ts";
import { Cluster } from "../test/support/cluster.ts";
import { median, printTable, progress, type Target } from "./report.ts";
import { byKubectl } from "./roll.ts";

const SCENE = { nodes: 12, downMs: 5000, jobMs: 10_000 };

const PLAYBOOKS = {
  "role-1": { title: "The role, one node at a time", playbook: byRole(1) },
  "role-3": { title: "The role, three at a time", playbook: byRole(3) },
  "kubectl-1": { title: "`kubectl drain`, one at a time", playbook: byKubectl(1) },
  "kubectl-20": { title: "`kubectl drain`, 20% at a time", playbook: byKubectl("20%") },
} satisfies Record<string, { title: string; playbook: Playbook }>;

const ROWS = [false, true].flatMap((budgets) =>
  Object.entries(PLAYBOOKS).map(([name, row]) => ({
    ...row,
    budgets,
    name: budgets ? `${name}-budgets` : name,
  })),
);

export const CLIENT_ROWS = ROWS.map(({ name }) => name);

const lossesOf = ({ requests, writes, jobsLost }: Outcome) => [
  requests.lost.length,
  writes.lost.length,
  jobsLost,
];

async function measure({ name, playbook, budgets }: (typeof ROWS)[number]): Promise<Outcome> {
  const cluster = await Cluster.open({ shared: true });
  const outcome = await rollUnderLoad(cluster, { ...SCENE, budgets }, playbook).finally(() =>
    cluster.close(),
  );
  const { run, requests, writes, jobsLost } = outcome;
  const lost = [...whoLost(requests, writes), ...(jobsLost ? ["the Job"] : [])].join(", ") || "nothing";
  progress(
    `${name}: ${(run.ms / 1000).toFixed(1)} s, ${requests.sent} requests, ${writes.sent} writes; lost ${lost}`,
  );
  return outcome;
}

/** The median, and the range where the runs differ. */
function spread(values: number[]): string {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return least === most ? String(least) : `${median(values)} (${least} to ${most})`;
}

/** By default the role runs five times without budgets, and every other row once. */
export async function compareClients(names: string[], runs: number | undefined): Promise<Target[]> {
  const rows = ROWS.filter(({ name }) => names.includes(name)).map((row) => ({
    ...row,
    runs: runs ?? (/^role-\d$/.test(row.name) ? 5 : 1),
    outcomes: [] as Outcome[],
  }));
  const turns = rows
    .flatMap((row) => Array.from({ length: row.runs }, (_, run) => ({ row, run })))
    .sort((a, b) => a.run - b.run);
  for (const { row } of turns) row.outcomes.push(await measure(row));
  printTable(
    `Rolling ${SCENE.nodes} nodes under load: what one run loses`,
    ["Playbook", "Budgets", "Runs", "Requests lost", "Writes lost", "Jobs lost", "Time"],
    rows.map(({ title, budgets, outcomes }) => [
      title,
      budgets ? "yes" : "no",
      String(outcomes.length),
      ...[0, 1, 2].map((column) => spread(outcomes.map((outcome) => lossesOf(outcome)[column]!))),
      `${(median(outcomes.map(({ run }) => run.ms)) / 1000).toFixed(0)} s`,
    ]),
  );
  return rows
    .filter(({ name }) => name.startsWith("role"))
    .map(({ name, outcomes }) => {
      const clean = outcomes.filter((outcome) => lossesOf(outcome).every((lost) => lost === 0)).length;
      const measured = `in ${clean} runs of ${outcomes.length}`;
      return { work: `clients, ${name}`, target: "nothing lost", measured, met: clean === outcomes.length };
    });
}
