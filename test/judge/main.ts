// npm run judge. docs/testing.md describes it.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import yargs from "yargs";
import { buildCollection } from "../../scripts/run.ts";
import { startSandbox } from "../sandbox/sandbox.ts";
import { inLanes } from "../support/lanes.ts";
import {
  accountOf,
  tryCluster,
  verdictOn,
  VERDICTS,
  withOperators,
  type Trial,
  type Verdict,
} from "./trial.ts";

/** The share of rolls that may finish although the plan refused them. */
const MOST_TOO_CAREFUL = 0.04;
const WRONG: Verdict[] = ["too careful", "STUCK", "HARMED"];

const { from, clusters, lanes, keep, build } = yargs(process.argv.slice(2))
  .usage("npm run judge -- [OPTIONS]")
  .options({
    from: { type: "number", default: 1001, description: "The first seed" },
    clusters: { type: "number", default: 100 },
    lanes: { type: "number", default: 10, description: "Clusters at once, up to 63" },
    keep: { type: "string", description: "A folder for each cluster's dump and account" },
    build: { type: "boolean", default: true, description: "Build first" },
  })
  .check(
    ({ from, clusters, lanes }) =>
      [from, clusters, lanes].every((value) => Number.isInteger(value) && value > 0) ||
      "Give whole numbers above 0",
  )
  .check(({ lanes }) => lanes <= 63 || "The sandbox has users for 63 lanes")
  .version(false)
  .strict()
  .parseSync();

async function judge(seed: number): Promise<Trial[]> {
  const trial = await tryCluster(seed).catch(
    (error) => void console.log(`seed ${seed} could not be tried: ${error}\n`),
  );
  if (!trial) return [];
  const isWrong = WRONG.includes(verdictOn(trial)) || trial.disagreements.length > 0;
  // A refused roll that stops elsewhere than where pods go or come may have stopped for another cause than the plan's.
  const isOdd = trial.stuck !== undefined && !/^(drain|settle):/.test(trial.stuck);
  if (isWrong || isOdd) console.log(`${accountOf(trial)}\n`);
  else console.error(`seed ${seed}: ${verdictOn(trial)}`);
  if (keep) {
    writeFileSync(join(keep, `${seed}.json`), JSON.stringify(trial.dump));
    writeFileSync(join(keep, `${seed}.txt`), [accountOf(trial), ...trial.history, ""].join("\n"));
  }
  return [trial];
}

if (keep) mkdirSync(keep, { recursive: true });
if (build && !(await buildCollection())) process.exit(1);
const sandbox = await startSandbox();
const startedAt = Date.now();
const trials = (await withOperators(() => inLanes({ from, count: clusters, lanes }, judge))).flat();
await sandbox.stop();

const having = (verdict: string): number => trials.filter((trial) => verdictOn(trial) === verdict).length;
const line = (count: number, what: string): void => console.log(`${String(count).padStart(4)} ${what}`);
const disagreements = trials.flatMap((trial) => trial.disagreements).length;
const codes = trials.flatMap(({ blockers }) => [...new Set(blockers.map(({ code }) => code))]);
console.log(
  `Seeds ${from} to ${from + clusters - 1}, on ${sandbox.version}, in ${Math.round((Date.now() - startedAt) / 1000)} s`,
);
for (const [verdict, meaning] of Object.entries(VERDICTS)) line(having(verdict), meaning);
line(clusters - trials.length, "could not be tried");
line(
  disagreements,
  `disagreements of plan, --check and drain, on ${trials.reduce((sum, trial) => sum + trial.podsCompared, 0)} pods`,
);
const tally = [...new Set(codes)].map((code) => `${code} in ${codes.filter((one) => one === code).length}`);
console.log(`Blockers: ${tally.join(", ")}`);
const holds =
  trials.length === clusters &&
  having("STUCK") + having("HARMED") + disagreements === 0 &&
  having("too careful") <= Math.ceil(MOST_TOO_CAREFUL * clusters);
process.exitCode = holds ? 0 : 1;
