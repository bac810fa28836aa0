import { spawn, type ChildProcessByStdio } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { RollArgs } from "../steps/roll/args.ts";
import { roll } from "../steps/roll/roll.ts";
import { serveSteps } from "./step-server.ts";

type Keeper = ChildProcessByStdio<Writable, null, null>;

const POLL_MS = 10;

/** Runs this same module, which then waits for its arguments. They go through a pipe, as they may hold secrets. */
function spawnKeeper(): Keeper {
  const keeper = spawn(process.execPath, process.argv.slice(1, 2), {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  for (const emitter of [keeper, keeper.stdin]) emitter.on("error", () => undefined);
  keeper.unref();
  return keeper;
}

async function startKeeping(
  keeper: Keeper,
  args: RollArgs,
  permit: string,
  signal: AbortSignal,
): Promise<boolean> {
  keeper.stdin.end(JSON.stringify({ ...args, step: "keep", hosts: undefined, connect_timeout: "24h" }));
  const hasEnded = (): boolean => keeper.exitCode !== null || keeper.signalCode !== null;
  // Ansible removes the module's file as soon as this process has answered.
  while (!existsSync(permit) && !hasEnded() && !signal.aborted) await sleep(POLL_MS);
  return existsSync(permit);
}

/** The roll's steps, with a begin that leaves a keeper beside the run that asked for one. */
export const rollWithKeeper: typeof roll = async (context, args) => {
  if (!args.keeper || !context.write.stores) return roll(context, args);
  const { permit } = args.keeper;
  if (args.step === "keep") {
    const server = serveSteps(join(dirname(permit), "keeper"), context.signal);
    return roll(context, args).finally(() => server.close());
  }

  // It starts while the roll is planned, and ends by itself if it gets no arguments.
  const keeper = spawnKeeper();
  try {
    const outcome = await roll(context, args);
    const { run } = outcome;
    if (!run?.kept || (await startKeeping(keeper, { ...args, run }, permit, context.signal))) return outcome;
    await roll(context, { ...args, step: "release", run });
    const msg = "the process that keeps the roll's lock could not start, so no node was touched: run again";
    return { msg, failed: true, findings: outcome.findings };
  } finally {
    keeper.stdin.end();
  }
};
