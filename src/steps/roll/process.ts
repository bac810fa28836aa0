import { readFileSync } from "node:fs";

/** One that has ended still takes signals until its parent collects it, which only Linux's /proc gives away. */
export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
