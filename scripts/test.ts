// npm test: the build, the static checks and every test. Arguments go to vitest, and skip the static checks.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ANSIBLE_VERSIONS, ansiblePath, installPrograms } from "../test/sandbox/programs.ts";
import { run, type Finished } from "../test/support/process.ts";
import { buildCollection, finish, projects, root, sum, vitest, type Tally } from "./tally.ts";

const FAILURE: Tally = { passed: 0, failed: 1 };
const tool = (name: string, ...args: string[]) =>
  run(join(root, "node_modules/.bin", name), args, { cwd: root });

async function ansibleLint(): Promise<Finished> {
  const yaml = ["galaxy.yml", "meta", "roles", "playbooks", "demo"].filter((path) =>
    existsSync(join(root, path)),
  );
  return run("ansible-lint", ["--profile", "production", "--offline", "--nocolor", ...yaml], {
    cwd: root,
    path: await ansiblePath(ANSIBLE_VERSIONS[0]),
    env: { ANSIBLE_COLLECTIONS_PATH: join(root, "dist/collections") },
  });
}

const STATIC_CHECKS: Record<string, () => Promise<Finished>> = {
  tsc: () => tool("tsc"),
  eslint: () => tool("eslint", "--max-warnings", "0", "."),
  prettier: () => tool("prettier", "--check", "."),
  "ansible-lint": ansibleLint,
};

/** One at a time, so that they fill the waits of the sandbox's tests without starving them. */
async function withoutSandbox(): Promise<Tally> {
  const tallies: Tally[] = [];
  for (const [name, check] of Object.entries(STATIC_CHECKS)) tallies.push(report(name, await check()));
  return sum([...tallies, await vitest([...projects("unit", "recipes"), "--maxWorkers=1"], {}, "pipe")]);
}

function report(name: string, { status, stdout, stderr }: Finished): Tally {
  console.log(status === 0 ? `${name}: ok` : `${name}: FAILED\n${stdout}${stderr}`);
  return status === 0 ? { passed: 1, failed: 0 } : FAILURE;
}

async function everything(args: string[]): Promise<Tally> {
  await installPrograms();
  if (!(await buildCollection())) return FAILURE;
  if (args.length > 0) return vitest(args);
  return sum(await Promise.all([vitest(projects("cluster", "ansible", "package")), withoutSandbox()]));
}

finish(
  await everything(process.argv.slice(2)).catch((error: Error) => {
    console.error(error.message);
    return FAILURE;
  }),
);
