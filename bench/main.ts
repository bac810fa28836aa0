// npm run bench. docs/performance.md describes the method.
import { availableParallelism, cpus } from "node:os";
import yargs from "yargs";
import { buildCollection, succeeds } from "../scripts/run.ts";
import { kubernetesVersion } from "../test/sandbox/programs.ts";
import { startSandbox } from "../test/sandbox/sandbox.ts";
import { CLIENT_ROWS, compareClients } from "./clients.ts";
import { compareClusterSizes, compareDrains, WORK } from "./drain.ts";
import { measureStart } from "./hosts.ts";
import { printTargets, type Target } from "./report.ts";
import { compareRolls, compareWaves } from "./roll.ts";
import { drainTargets, sizeTargets } from "./targets.ts";
import { TOOLS, type Tool } from "./tools.ts";

/** Programs of their own, which print their own figures. */
const SCRIPTS = ["plan", "storage", "forecast"];
const SCENARIOS = ["empty", "20", "100", "budget", "scale", "roll", "wave", "clients", "hosts", ...SCRIPTS];

const options = yargs(process.argv.slice(2))
  .scriptName("npm run bench --")
  .command("$0 [scenarios..]", "Measure slipway beside its peers")
  .positional("scenarios", { type: "string", array: true, choices: SCENARIOS, default: SCENARIOS })
  .option("runs", {
    type: "number",
    description: "Runs of each tool",
    defaultDescription: "5; 3 for roll and wave; for clients, 5 of the role and 1 of the rest",
  })
  .option("tools", { type: "array", choices: Object.keys(TOOLS), default: Object.keys(TOOLS) })
  .option("rows", { type: "array", choices: CLIENT_ROWS, default: CLIENT_ROWS, description: "Of clients" })
  .option("hosts", { type: "number", default: 1500, description: "Of hosts" })
  .option("build", { type: "boolean", default: true, description: "Build first" })
  .check(({ runs = 1 }) => (Number.isInteger(runs) && runs > 0) || "--runs takes a whole number above 0")
  .version(false)
  .strict()
  .parseSync();
const { scenarios, runs = 5 } = options;
const tools = options.tools as Tool[];

async function measureScenario(scenario: string): Promise<Target[]> {
  if (scenario === "clients") return compareClients(options.rows as string[], options.runs);
  if (scenario === "hosts") return measureStart(options.hosts).then(() => []);
  if (scenario === "roll") return compareRolls(options.runs ?? 3);
  if (scenario === "wave") return compareWaves(options.runs ?? 3);
  if (scenario === "scale") {
    const direct = tools.filter((tool) => tool === "slipway" || tool === "floor");
    return sizeTargets(await compareClusterSizes(direct, runs));
  }
  const work = WORK[scenario as keyof typeof WORK];
  return drainTargets(work, await compareDrains(work, tools, runs));
}

if (options.build && !(await buildCollection())) process.exit(1);
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}`;
console.log(
  `${machine}; Node.js ${process.version}; Kubernetes ${kubernetesVersion()}; runs of each drain: ${runs}`,
);

for (const script of scenarios.filter((scenario) => SCRIPTS.includes(scenario))) {
  const args = ["--import", "tsx", `bench/${script}.ts`];
  if (!(await succeeds(process.execPath, args, { BENCH_RUNS: String(runs) }))) process.exitCode = 1;
}

const onSandbox = scenarios.filter((scenario) => !SCRIPTS.includes(scenario));
if (onSandbox.length > 0) {
  const sandbox = await startSandbox();
  const targets: Target[] = [];
  for (const scenario of onSandbox) targets.push(...(await measureScenario(scenario)));
  printTargets(targets);
  await sandbox.stop();
}
