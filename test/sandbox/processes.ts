import { spawn, type ChildProcess } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { isolatedEnvironment } from "./environment.ts";
import { which } from "./programs.ts";
import { waitFor } from "./wait.ts";

export type Flags = Record<string, string | number | boolean>;

/** The sandbox's programs, by name. Each logs to NAME.log in the folder. */
export class Processes {
  private readonly running = new Map<string, ChildProcess>();
  private readonly folder: string;
  private readonly programFolders: string[];

  constructor(folder: string, programFolders: string[]) {
    this.folder = folder;
    this.programFolders = programFolders;
  }

  has(name: string): boolean {
    return this.running.has(name);
  }

  launch(name: string, flags: Flags, program = name): void {
    const log = openSync(join(this.folder, `${name}.log`), "a");
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // A laxer garbage collector trades some memory for CPU, which the tests are short of.
    const env = { ...isolatedEnvironment(this.folder), GOGC: "300", ETCD_UNSUPPORTED_ARCH: process.arch };
    const child = spawn(which(program, this.programFolders)!, args, {
      cwd: this.folder,
      env,
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    this.running.set(
      name,
      child.on("exit", () => this.running.delete(name)),
    );
  }

  signal(name: string, signal: NodeJS.Signals): void {
    this.running.get(name)?.kill(signal);
  }

  async kill(name: string): Promise<void> {
    const child = this.running.get(name);
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  async awaitUp(name: string, isUp: () => Promise<unknown>): Promise<void> {
    const hasDied = (): boolean => !this.running.has(name);
    const outcome = await waitFor(name, () => hasDied() || isUp(), { timeoutMs: 120_000 }).catch(() => false);
    if (outcome && !hasDied()) return;
    const log = readFileSync(join(this.folder, `${name}.log`), "utf8");
    throw new Error(`${name} did not start. Its log ends:\n${log.slice(-2000)}`);
  }
}

/** From below the ephemeral range, so that no outgoing connection takes the port of a stopped server. */
export async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>();
  while (ports.size < count) {
    const port = randomInt(20_000, 32_000);
    const server = createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => false)) ports.add(port);
    await new Promise((resolve) => server.close(resolve));
  }
  return [...ports];
}
