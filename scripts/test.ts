// npm test: the build, the static checks and every test. Arguments go to vitest, and skip the static checks,
// unless they are all names of those: npm test -- ruff mypy
import { constants, setPriority } from "node:os";
import { installPrograms } from "../test/sandbox/programs.ts";
import { buildCollection } from "./run.ts";
import { STATIC_CHECKS } from "./static-checks.ts";
import { finish, sum, type Tally } from "./tally.ts";
import { projects, vitest } from "./vitest.ts";

const FAILURE: Tally = { passed: 0, failed: 1 };

type Job = () => Promise<Tally>;

const staticCheck =
  (name: string): Job =>
  async () => {
    const { status, stdout, stderr } = await STATIC_CHECKS[name]!();
    console.log(status === 0 ? `${name}: ok` : `${name}: FAILED\n${stdout}${stderr}`);
    return status === 0 ? { passed: 1, failed: 0 } : FAILURE;
  };

const withoutSandbox =
  (project: string): Job =>
  () =>
    vitest([...projects(project), "--maxWorkers=1"], {}, "pipe");

/** Takes jobs from the queue, one at a time, until it is empty. */
async function lane(queue: Job[]): Promise<Tally> {
  const tallies: Tally[] = [];
  for (let job = queue.shift(); job; job = queue.shift()) tallies.push(await job());
  return sum(tallies);
}

async function everything(args: string[]): Promise<Tally> {
  const [isBuilt] = await Promise.all([buildCollection(), installPrograms()]);
  if (!isBuilt) return FAILURE;
  if (args.length > 0)
    return args.every((word) => Object.hasOwn(STATIC_CHECKS, word))
      ? lane(args.map(staticCheck))
      : vitest(args);
  const inSandbox = vitest(projects("cluster", "ansible", "package"));
  // Those run one after another and set the total. What starts from here on fills their waits, and gives way to them.
  setPriority(constants.priority.PRIORITY_LOW);
  const queue = [
    () => inSandbox,
    withoutSandbox("recipes"),
    withoutSandbox("unit"),
    ...Object.keys(STATIC_CHECKS).map(staticCheck),
  ];
  return sum(await Promise.all([lane(queue), lane(queue)]));
}

finish(
  await everything(process.argv.slice(2)).catch((error: Error) => {
    console.error(error.message);
    return FAILURE;
  }),
);
