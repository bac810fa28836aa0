// npm run judge. docs/planning.md describes it.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import yargs from "yargs";
import { groupBy } from "../../src/core/text.ts";
import { startSandbox } from "../sandbox/sandbox.ts";
import { accountOf, tryCluster, verdictOn, type Trial } from "./trial.ts";

const { from, clusters, lanes, keep } = yargs(process.argv.slice(2))
  .usage("npm run judge -- [OPTIONS]")
  .options({
    from: { type: "number", default: 1001, description: "The first seed" },
    clusters: { type: "number", default: 100 },
    lanes: { type: "number", default: 20, description: "Clusters at once, up to 64" },
    keep: { type: "string", description: "A folder for each cluster's dump and account" },
  })
  .check(
    ({ from, clusters, lanes }) =>
      [from, clusters, lanes].every((value) => Number.isInteger(value) && value > 0) ||
      "Give whole numbers above 0",
  )
  .check(({ lanes }) => lanes <= 64 || "The sandbox has users for 64 lanes")
  .version(false)
  .strict()
  .parseSync();

if (keep) mkdirSync(keep, { recursive: true });
const sandbox = await startSandbox();
const startedAt = Date.now();
const seeds = Array.from({ length: clusters }, (_, index) => from + index).values();
const trials: Trial[] = [];
let broken = 0;

async function lane(): Promise<void> {
  for (const seed of seeds) {
    const trial = await tryCluster(seed).catch(
      (error) => void console.log(`seed ${seed} could not be tried: ${error}\n`),
    );
    if (!trial) {
      broken++;
      continue;
    }
    trials.push(trial);
    if (!verdictOn(trial).startsWith("both")) console.log(`${accountOf(trial)}\n`);
    if (!keep) continue;
    writeFileSync(join(keep, `${seed}.json`), JSON.stringify(trial.dump));
    writeFileSync(join(keep, `${seed}.txt`), `${accountOf(trial)}\n`);
  }
}
await Promise.all(Array.from({ length: lanes }, lane));
await sandbox.stop();

const verdicts = groupBy(trials, verdictOn);
const having = (verdict: ReturnType<typeof verdictOn>): number => verdicts.get(verdict)?.length ?? 0;
const agreed = having("both finish") + having("both stick");
console.log(
  `Seeds ${from} to ${from + clusters - 1}, on ${sandbox.version}, in ${Math.round((Date.now() - startedAt) / 1000)} s`,
);
for (const verdict of ["both finish", "both stick", "too careful", "UNSOUND"] as const)
  console.log(`${String(having(verdict)).padStart(4)} ${verdict}`);
const codes = groupBy(
  trials.flatMap(({ blockers }) => [...new Set(blockers.map(({ code }) => code))]),
  (code) => code,
);
console.log(`Blockers: ${[...codes].map(([code, all]) => `${code} in ${all.length}`).join(", ")}`);
process.exitCode = broken > 0 || having("UNSOUND") > 0 || agreed < 0.95 * clusters ? 1 : 0;
