import { spawn } from "node:child_process";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Blocked } from "../core/errors.ts";
import type { Context } from "../ports.ts";
import { advance } from "../steps/roll/advance.ts";
import { keep, stateOfProcess } from "../steps/roll/keep.ts";
import type { RoleArgs, Told } from "../steps/roll/scene.ts";
import type { Step } from "../steps/shared/step.ts";

const POLL_MS = 10;
/** A keeper gives a sign of life ten times a second. */
const LONGEST_SILENCE_MS = 5000;

/** Whether the keeper is at work. One that is stopped, or that `isOutdated`, is ended. */
function isAtWork(pulse: string, isOutdated: boolean): boolean {
  if (!existsSync(pulse)) return false;
  const pid = Number(readFileSync(pulse, "utf8"));
  const isSilent = Date.now() - statSync(pulse).mtimeMs > LONGEST_SILENCE_MS;
  const state = stateOfProcess(pid);
  if (state === "running" && !isSilent && !isOutdated) return true;
  // A process that runs and is silent may be another, which has got the keeper's id since.
  if (state === "stopped" || (state === "running" && !isSilent))
    process.kill(pid, state === "stopped" ? "SIGKILL" : "SIGTERM");
  rmSync(pulse);
  return false;
}

/** Runs this same module as the keeper. Its arguments go through a pipe, as they may hold secrets. */
async function startKeeper(args: RoleArgs, pulse: string, context: Context): Promise<void> {
  const keeper = spawn(process.execPath, process.argv.slice(1, 2), {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  for (const emitter of [keeper, keeper.stdin]) emitter.on("error", () => undefined);
  keeper.unref();
  keeper.stdin.end(JSON.stringify({ ...args, step: "keep", hosts: [], connect_timeout: "24h" }));
  const hasEnded = (): boolean => keeper.exitCode !== null || keeper.signalCode !== null;
  while (!existsSync(pulse) && !hasEnded() && !context.signal.aborted) await sleep(POLL_MS);
}

/** The role's step, with a keeper beside the run from its first write on. One that has died is replaced. */
export const advanceWithKeeper: Step<RoleArgs, Partial<Told>> = async (context, args) => {
  const { keeper } = args;
  if (!keeper) return advance(context, args);
  if (args.step === "keep") return keep(context, args).then(() => ({ msg: "", findings: [] }));
  const pulse = join(keeper.folder, "keeper");
  return advance(context, args, async (run) => {
    if (isAtWork(pulse, keeper.restart)) return;
    await startKeeper({ ...args, run: { ...run } }, pulse, context.within(args.timeout));
    if (!existsSync(pulse))
      throw new Blocked("the process that keeps the roll's lock has ended, and could not be started");
  });
};
