// npm run soak. docs/testing.md describes it.
import yargs from "yargs";
import { buildCollection } from "../../scripts/run.ts";
import { startSandbox } from "../sandbox/sandbox.ts";
import { inLanes } from "../support/lanes.ts";
import { runDrain } from "./drain.ts";
import { runRoll } from "./rolls/trial.ts";
import { complaintAbout, totals, type Part, type Trial } from "./soak.ts";

const PARTS = { drains: { run: runDrain, lanes: 10 }, rolls: { run: runRoll, lanes: 3 } };

const options = yargs(process.argv.slice(2))
  .usage("npm run soak -- [OPTIONS]")
  .options({
    seed: { type: "number", default: 1 },
    drains: { type: "number", default: 200, description: "How many single drains" },
    rolls: { type: "number", default: 100, description: "How many whole rolls" },
    only: { choices: ["drains", "rolls"] as const, description: "Leave the other part out" },
    lanes: {
      type: "number",
      description: "Trials at once, up to 64",
      defaultDescription: "10 drains, 3 rolls",
    },
    from: { type: "number", default: 1, description: "The first trial's number" },
    verbose: { type: "boolean", default: false, description: "Also print the log of a trial that went well" },
    build: { type: "boolean", default: true, description: "Build first" },
  })
  .check(
    ({ seed, drains, rolls, lanes = 1, from }) =>
      [seed, drains, rolls, lanes, from].every((value) => Number.isInteger(value) && value > 0) ||
      "Give whole numbers above 0",
  )
  .check(({ lanes = 1 }) => lanes <= 64 || "The sandbox has users for 64 lanes")
  .version(false)
  .strict()
  .parseSync();

/** Prints the part's figures, and gives whether all its trials went well. */
async function soak(part: Part): Promise<boolean> {
  const { seed, from, verbose, lanes = PARTS[part].lanes, [part]: count } = options;
  const startedAt = Date.now();
  let done = 0;
  const trials = await inLanes({ from, count, lanes }, async (number) => {
    const trial = await PARTS[part].run(seed, number).catch((error: Error): Trial => ({
      number,
      violations: { "trials that could not be made": [error.stack ?? error.message] },
      endured: {},
      log: [],
    }));
    const report =
      complaintAbout(trial, part, seed) ?? (verbose && [`Trial ${number}`, ...trial.log].join("\n"));
    if (report) console.log(`${report}\n`);
    if (++done % 10 === 0) console.error(`${done} of ${count} ${part}`);
    return trial;
  });
  const endured = [...totals(trials.map((trial) => trial.endured))].map(([what, sum]) => `${sum} ${what}`);
  const counters = [...totals(trials.map((trial) => trial.violations))];
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  console.log(`Seed ${seed}: ${count} ${part} in ${seconds} s, with ${endured.join("; ")}`);
  for (const [counter, sum] of counters) console.log(`${String(sum).padStart(4)} ${counter}`);
  return counters.every(([, sum]) => sum === 0);
}

if (options.build && !(await buildCollection())) process.exit(1);
const sandbox = await startSandbox();
for (const part of options.only ? [options.only] : (["drains", "rolls"] as const))
  if (!(await soak(part))) process.exitCode = 1;
await sandbox.stop();
