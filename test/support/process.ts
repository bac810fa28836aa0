import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { isolatedEnvironment } from "../sandbox/environment.ts";
import { currentSandbox } from "../sandbox/sandbox.ts";
import { waitFor } from "../sandbox/wait.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export interface RunOptions {
  /** Added to an environment that holds nothing of the user's own cluster. `undefined` unsets. */
  env?: NodeJS.ProcessEnv;
  /** Folders to put first on PATH. */
  path?: string[];
  cwd?: string;
  stdin?: string | Buffer;
  /** Also shows the output as it comes. */
  echo?: boolean;
}

export interface Finished {
  status: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  ms: number;
}

export interface Handle {
  signal(signal: NodeJS.Signals): void;
  /** SIGKILLs the process and all that descend from it. */
  kill(): void;
  /** Both streams so far. */
  output(): string;
  waitForOutput(pattern: string | RegExp): Promise<void>;
}

/** Await it for the outcome, or keep it to interfere first. */
export type Running<Outcome = Finished> = Promise<Outcome> & Handle;

let scratch: string | undefined;
const children = new Set<ChildProcess>();

process.on("exit", () => {
  for (const child of children) killTree(child);
  if (scratch) rmSync(scratch, { recursive: true, force: true });
});

/** A new, empty folder that goes with the sandbox, or else with this process. */
export function temporaryFolder(): string {
  const parent = process.env.SLIPWAY_SANDBOX
    ? currentSandbox().folder
    : (process.env.SLIPWAY_SCRATCH ?? (scratch ??= mkdtempSync(join(tmpdir(), "slipway-"))));
  return mkdtempSync(join(parent, "tmp-"));
}

/** Writes text as it is, and anything else as JSON, which is also YAML. */
export function temporaryFile(name: string, content: unknown, mode = 0o600): string {
  const path = join(temporaryFolder(), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
    { mode },
  );
  return path;
}

let home: string | undefined;

export function run(program: string, args: string[], options: RunOptions = {}): Running {
  const sandboxPath = process.env.SLIPWAY_SANDBOX ? currentSandbox().programFolders : [];
  home ??= temporaryFolder();
  const env = { ...isolatedEnvironment(home, [...(options.path ?? []), ...sandboxPath]), ...options.env };
  const startedAt = performance.now();
  const child = spawn(program, args, { env, cwd: options.cwd ?? home });
  const written = { stdout: "", stderr: "" };
  children.add(child);
  child.stdin.on("error", () => undefined).end(options.stdin);
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk: string) => {
      written[name] += chunk;
      if (options.echo) process[name].write(chunk);
    });
  }
  const finished = new Promise<Finished>((resolve, reject) => {
    child.on("error", reject).on("close", (status, signal) => {
      children.delete(child);
      resolve({ status, signal, ...written, ms: performance.now() - startedAt });
    });
  });
  const output = (): string => written.stdout + written.stderr;
  const waitForOutput = async (pattern: string | RegExp): Promise<void> => {
    const isThere = (): boolean =>
      typeof pattern === "string" ? output().includes(pattern) : pattern.test(output());
    await waitFor(`${pattern} in the output`, () => isThere() || !children.has(child), {
      timeoutMs: 300_000,
    });
    if (!isThere()) throw new Error(`${program} ended without printing ${pattern}:\n${output()}`);
  };
  const signal = (name: NodeJS.Signals): void => void child.kill(name);
  return Object.assign(finished, { signal, kill: () => killTree(child), output, waitForOutput });
}

/** The same process, with its outcome refined. */
export function refine<From, To>(running: Running<From>, read: (outcome: From) => To): Running<To> {
  const { signal, kill, output, waitForOutput } = running;
  const refined = running.then(read);
  // A run that is killed and never awaited is no error.
  refined.catch(() => undefined);
  return Object.assign(refined, { signal, kill, output, waitForOutput });
}

/** Goes by parentage, since Ansible's workers leave its process group. Each is frozen first, so that none forks. */
function killTree(child: ChildProcess): void {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  const tree = new Set<number>();
  for (let found = [child.pid]; found.length > 0;) {
    for (const pid of found) {
      tree.add(pid);
      send(pid, "SIGSTOP");
    }
    const table = execFileSync("ps", ["-A", "-o", "pid=", "-o", "ppid="], { encoding: "utf8" })
      .trim()
      .split("\n");
    const pairs = table.map((line) => line.trim().split(/\s+/).map(Number) as [number, number]);
    found = pairs.filter(([pid, parent]) => tree.has(parent) && !tree.has(pid)).map(([pid]) => pid);
  }
  for (const pid of tree) send(pid, "SIGKILL");
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended by itself.
  }
}
