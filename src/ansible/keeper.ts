import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { RollArgs } from "../steps/roll/args.ts";
import type { roll } from "../steps/roll/roll.ts";

const POLL_MS = 10;

/** Runs this same module as the step keep. Its arguments go through a pipe, as they may hold secrets. */
async function startKeeper(args: RollArgs, permit: string, signal: AbortSignal): Promise<boolean> {
  const keeper = spawn(process.execPath, process.argv.slice(1, 2), {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  let hasEnded = false;
  keeper.on("error", () => (hasEnded = true)).on("exit", () => (hasEnded = true));
  keeper.stdin.end(JSON.stringify({ ...args, step: "keep", hosts: undefined, connect_timeout: "24h" }));
  keeper.unref();
  // Ansible removes the module's file as soon as this process has answered.
  while (!existsSync(permit) && !hasEnded && !signal.aborted) await sleep(POLL_MS);
  return existsSync(permit);
}

/** The roll's steps, with a begin that leaves a keeper beside the run that asked for one. */
export function leavingKeeper(step: typeof roll): typeof roll {
  return async (context, args) => {
    const outcome = await step(context, args);
    const { run } = outcome;
    if (!run?.kept || !args.keeper) return outcome;
    if (await startKeeper({ ...args, run }, args.keeper.permit, context.signal)) return outcome;
    await step(context, { ...args, step: "release", run });
    const msg = "the process that keeps the roll's lock could not start, so no node was touched: run again";
    return { msg, failed: true, findings: outcome.findings };
  };
}
