import { readdirSync, readFileSync } from "node:fs";

/** Every process that a trial starts inherits this variable, which finds it after it has left its parent. */
export const MARK = "SOAK_TRIAL";

function read(pid: string, file: string): string[] {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
  } catch {
    // It has ended, or is another user's.
    return [];
  }
}

export function processesOf(trial: string): { pid: number; command: string }[] {
  return readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid) && read(pid, "environ").includes(`${MARK}=${trial}`))
    .map((pid) => ({ pid: Number(pid), command: read(pid, "cmdline").join(" ").slice(0, 200) }));
}

/** As when the machine that runs Ansible loses power. */
export function killAllOf(trial: string): void {
  for (const { pid } of processesOf(trial)) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended by itself.
    }
  }
}
