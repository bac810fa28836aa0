import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Manifest } from "../sandbox/api.ts";
import { ansiblePath } from "../sandbox/programs.ts";
import { refine, ROOT, run, temporaryFile, type Finished, type RunOptions, type Running } from "./process.ts";

export const CLI = join(ROOT, "dist/slipway.cjs");

export const ANSIBLE_SETTINGS = {
  ANSIBLE_COLLECTIONS_PATH: join(ROOT, "dist/collections"),
  ANSIBLE_NOCOLOR: "1",
  ANSIBLE_PIPELINING: "1",
  PYTHONUNBUFFERED: "1",
};

/** Only under vitest, so that the benchmark and the demo show Ansible's own speed. */
const QUICK_PYTHON = process.env.SLIPWAY_SCRATCH ? { PYTHONPATH: join(ROOT, "test/support/python") } : {};

export interface ModuleOptions extends RunOptions {
  check?: boolean;
  diff?: boolean;
}

export interface PlaybookOptions extends RunOptions {
  /** A name such as slipway.k8s.rolling_upgrade (the default), a path, or the plays themselves. */
  playbook?: string | Manifest[];
  /** Each host's variables. The hosts form the group `nodes`, with a local connection. */
  hosts?: Record<string, Manifest>;
  /** Passed as extra variables. */
  vars?: Manifest;
  /** Becomes the file that `slipway_upgrade_tasks` names: tasks, or their YAML. */
  tasks?: Manifest[] | string;
  check?: boolean;
  /** More arguments for ansible-playbook. */
  args?: string[];
}

export interface PlaybookOutcome extends Finished {
  /** Both streams. */
  output: string;
  /** By host: ok, changed, failed, unreachable, skipped, rescued, ignored. */
  recap: Record<string, Record<string, number>>;
}

const ansibleFolders = await ansiblePath();

function built(path: string, script: string): string {
  if (!existsSync(path)) throw new Error(`${path} is missing: run "npm run ${script}" first`);
  return path;
}

function onlyObject({ stdout, stderr, status, signal }: Finished): Manifest {
  try {
    const result = JSON.parse(stdout);
    if (result.constructor === Object) return result;
  } catch {
    // Reported below, with the output.
  }
  throw new Error(
    `Expected exactly one JSON object (exit: ${status ?? signal}).\nstdout: ${stdout}\nstderr: ${stderr}`,
  );
}

/** Runs a built module as Ansible would, and gives the one JSON object that it must print. */
export function runModule(name: string, args: Manifest, options: ModuleOptions = {}): Running<Manifest> {
  const internal = { _ansible_check_mode: options.check ?? false, _ansible_diff: options.diff ?? false };
  const module = built(join(ROOT, "modules", `${name}.cjs`), "build");
  return refine(
    run(process.execPath, [module, temporaryFile("args", { ...internal, ...args })], options),
    onlyObject,
  );
}

/** `json()` reads the output of `--output json`. */
export function runCli(args: string[], options?: RunOptions): Running<Finished & { json(): Manifest }> {
  const running = run(process.execPath, [built(CLI, "build"), ...args], options);
  return refine(running, (finished) => ({ ...finished, json: () => onlyObject(finished) }));
}

/** Runs ansible-doc, ansible-galaxy and the like, with the collection that `npm run collection` assembled. */
export function runAnsible(program: string, args: string[], options: RunOptions = {}): Running {
  const env = { ...ANSIBLE_SETTINGS, ...QUICK_PYTHON, ...options.env };
  return run(program, args, { ...options, env, path: [...(options.path ?? []), ...ansibleFolders] });
}

export function inventoryOf(hosts: Record<string, Manifest>): Manifest {
  const vars = { ansible_connection: "local", ansible_python_interpreter: "{{ ansible_playbook_python }}" };
  return { nodes: { hosts, vars } };
}

export function runPlaybook(options: PlaybookOptions = {}): Running<PlaybookOutcome> {
  const { playbook = "slipway.k8s.rolling_upgrade", hosts = {}, tasks, check, args = [] } = options;
  const vars = {
    ...(tasks && { slipway_upgrade_tasks: temporaryFile("upgrade.yml", tasks) }),
    ...options.vars,
  };
  const command = [
    typeof playbook === "string" ? playbook : temporaryFile("playbook.yml", playbook),
    ...["--inventory", temporaryFile("inventory.yml", inventoryOf(hosts))],
    ...["--extra-vars", `@${temporaryFile("vars.json", vars)}`],
    ...(check ? ["--check"] : []),
    ...args,
  ];
  return refine(runAnsible("ansible-playbook", command, options), (finished) => ({
    ...finished,
    output: finished.stdout + finished.stderr,
    recap: recapOf(finished.stdout),
  }));
}

function recapOf(stdout: string): PlaybookOutcome["recap"] {
  const countsOf = (line: string) =>
    Object.fromEntries([...line.matchAll(/(\w+)=(\d+)/g)].map(([, name, count]) => [name, Number(count)]));
  return Object.fromEntries(
    [...stdout.matchAll(/^(\S+)\s+: (ok=.*)$/gm)].map(([, host, line]) => [host, countsOf(line!)]),
  );
}

/** A task for a playbook of `cluster.runPlaybook`: restarts the host's kubelet at `version`, or "stop" or "kill". */
export const kubeletTask = (version: string): Manifest => ({
  name: `Tell the kubelet: ${version}`,
  "ansible.builtin.raw": `echo ${version} > {{ sandbox_kubelet_file | quote }}`,
});
