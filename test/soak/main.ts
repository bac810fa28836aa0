// npm run soak. docs/testing.md describes it.
import yargs from "yargs";
import { buildCollection } from "../../scripts/tally.ts";
import { startSandbox } from "../sandbox/sandbox.ts";
import { complaintAbout, soak } from "./soak.ts";
import { COUNTERS, type Trial } from "./trial.ts";

const { seed, drains, lanes, from, build } = yargs(process.argv.slice(2))
  .usage("npm run soak -- [OPTIONS]")
  .options({
    seed: { type: "number", default: 1 },
    drains: { type: "number", default: 200 },
    lanes: { type: "number", default: 10, description: "Drains at once, up to 64" },
    from: { type: "number", default: 1, description: "The first drain's number" },
    build: { type: "boolean", default: true, description: "Build first" },
  })
  .check(
    ({ seed, drains, lanes, from }) =>
      [seed, drains, lanes, from].every((value) => Number.isInteger(value) && value > 0) ||
      "Give whole numbers above 0",
  )
  .check(({ lanes }) => lanes <= 64 || "The sandbox has users for 64 lanes")
  .version(false)
  .strict()
  .parseSync();

if (build && !(await buildCollection())) process.exit(1);
const sandbox = await startSandbox();
const startedAt = Date.now();
let done = 0;
const onTrial = (trial: Trial): void => {
  const complaint = complaintAbout(trial, seed);
  if (complaint) console.log(`${complaint}\n`);
  if (++done % 10 === 0) console.error(`${done} of ${drains}`);
};
const trials = await soak({ seed, drains, lanes, from, onTrial });
await sandbox.stop();

const total = (count: (trial: Trial) => number): number =>
  trials.reduce((sum, trial) => sum + count(trial), 0);
const endured = Object.keys(trials[0]!.endured).map(
  (what) => `${total((trial) => trial.endured[what]!)} ${what}`,
);
console.log(
  `Seed ${seed}: ${drains} drains in ${Math.round((Date.now() - startedAt) / 1000)} s, with ${endured.join(", ")}`,
);
for (const counter of COUNTERS)
  console.log(`${String(total((trial) => trial.violations[counter].length)).padStart(4)} ${counter}`);
process.exitCode = trials.some((trial) => complaintAbout(trial, seed)) ? 1 : 0;
