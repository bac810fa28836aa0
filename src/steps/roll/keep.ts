import { existsSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { Stopped } from "../../core/errors.ts";
import { isRunning } from "./process.ts";
import type { Context } from "../../ports.ts";
import { observeRoll } from "../record/observe.ts";
import { Alarm } from "../shared/alarm.ts";
import type { Outcome } from "../shared/step.ts";
import { lockSeconds, type RunArgs } from "./args.ts";
import { closeRun, failedWith } from "./finish.ts";
import { RollLock } from "./lock.ts";
import { loadRoll } from "./store.ts";

/**
 * The keeper: a process that lives as long as its ansible-playbook. It renews the lock, keeps the permit while
 * that is held, and notes readiness for the record. It has no state that a rerun needs.
 */

const POLL_MS = 100;
const RETRY_MS = 1000;
const WATCHING_SECONDS = 30;
const TIDYING_SECONDS = 20;
const DIED =
  "the run ended in the middle: it was interrupted or killed, a task ended its play, or it lost every host of a wave";

async function untilEnded(context: Context, pid: number): Promise<void> {
  const alarm = new Alarm(context);
  while (isRunning(pid)) await alarm.wait(POLL_MS);
}

/** Resolves when the lock is lost. A refusal may pass, and the permit expires by itself meanwhile. */
async function holdLock(
  context: Context,
  lock: RollLock,
  onRenewal: (expires: number) => void,
): Promise<void> {
  for (;;) {
    const attempt = context.within(0);
    const loss = await lock.hold(attempt, onRenewal).catch(() => undefined);
    attempt.stop(new Stopped("signal", "the attempt has ended"));
    if (loss) return;
    await new Alarm(context).wait(RETRY_MS);
  }
}

export async function keep(
  outer: Context,
  args: RunArgs,
  { follow, permit }: NonNullable<RunArgs["keeper"]>,
): Promise<Outcome> {
  const { namespace, run } = args;
  const seconds = lockSeconds(args, true);
  const lock = new RollLock(namespace, run.holder, seconds);
  const context = outer.within(0);
  let expires = context.clock.now() + seconds * 1000;
  // Never made anew: the run removes it where it has given up waiting for a renewal.
  const extend = (): void =>
    existsSync(permit) ? utimesSync(permit, expires / 1000, expires / 1000) : undefined;
  const ending = Promise.race([
    untilEnded(context, follow).then(() => "died" as const),
    holdLock(context, lock, (time) => ((expires = time), extend())),
  ]).catch(() => undefined);

  const watching = new Alarm(context);
  const observing = loadRoll(context, namespace)
    .then((roll) => roll && observeRoll(context, { namespace, roll, onWatching: watching.ring }))
    .catch(() => undefined);
  const isWatching = watching.wait(WATCHING_SECONDS * 1000).then(
    () => true,
    () => false,
  );
  if ((await Promise.race([isWatching, ending])) === true) {
    writeFileSync(permit, "");
    extend();
  }

  const end = await ending;
  rmSync(permit, { force: true });
  context.stop(new Stopped("signal", "the run has ended"));
  if (end === "died") {
    const tidying = outer.overtime(TIDYING_SECONDS);
    await lock
      .during(tidying, 0, async (held) => {
        const roll = await loadRoll(held, namespace);
        const change = roll?.state === "running" && !roll.stop ? failedWith(held, DIED) : {};
        await closeRun(held, { ...args, report: undefined }, run.id, change);
      })
      .catch(() => undefined);
    await lock.release(outer);
  }
  await observing;
  return { msg: "the run has ended", findings: [] };
}
