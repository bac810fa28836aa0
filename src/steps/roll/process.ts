import { readFileSync } from "node:fs";

/** One that has ended still takes signals until its parent collects it, which only Linux's /proc gives away. */
export function stateOfProcess(pid: number): "running" | "stopped" | "ended" {
  try {
    process.kill(pid, 0);
    const letter =
      process.platform === "linux" && /\) (\w) [^)]*$/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))?.[1];
    return letter === "Z" || letter === "X" ? "ended" : letter === "T" ? "stopped" : "running";
  } catch {
    return "ended";
  }
}
