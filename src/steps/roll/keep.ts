import { existsSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Stopped } from "../../core/errors.ts";
import type { Run } from "../../core/roll/machine.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import type { Context } from "../../ports.ts";
import { observeRoll } from "../record/observe.ts";
import { Alarm } from "../shared/alarm.ts";
import { closeRun } from "./finish.ts";
import { lockOf, RollLock } from "./lock.ts";
import { stateOfProcess } from "./process.ts";
import type { RoleArgs } from "./scene.ts";
import { readNodes, timeOf } from "./store.ts";

/**
 * The keeper: a process that lives as long as its ansible-playbook. It renews the lock, and observes. It has no
 * state that a rerun needs, and speaks through files in the run's folder: `permit`, whose time is when the lock
 * expires; `keeper`, with its process id and the time of its last sign of life; and `uncordoned-NODE`.
 */

const POLL_MS = 100;
const RETRY_MS = 1000;
const WATCHING_SECONDS = 30;
const TIDYING_SECONDS = 20;
const DIED =
  "the run ended in the middle: it was interrupted or killed, a task ended its play, or it lost every host of a wave";

async function untilEnded(context: Context, pid: number, beat: () => void): Promise<void> {
  const alarm = new Alarm(context);
  for (; stateOfProcess(pid) !== "ended"; beat()) await alarm.wait(POLL_MS);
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

/** Notes each node that is uncordoned while this run's tasks have it. Only cordoned nodes are watched. */
async function guardCordons(
  context: Context,
  holder: string,
  onUncordon: (node: string) => void,
): Promise<void> {
  const permitted = new Map<string, string>();
  const alarm = new Alarm(context);
  const view = await context.read.watch(
    "Node",
    { fieldSelector: "spec.unschedulable=true" },
    alarm.ring,
    (node) => {
      const { name, uid, resourceVersion } = node.metadata;
      if (nodeRecordOf(node)?.upgradedBy === holder) permitted.set(uid, name);
      return { metadata: { name, uid, resourceVersion } };
    },
  );
  const guard = async (): Promise<void> => {
    for (; ; await alarm.wait(RETRY_MS))
      for (const [uid, name] of permitted)
        if (!view.items.has(uid) && permitted.delete(uid)) onUncordon(name);
  };
  guard().catch(() => undefined);
}

export async function keep(
  outer: Context,
  args: RoleArgs,
  { follow, folder }: NonNullable<RoleArgs["keeper"]>,
): Promise<void> {
  const run = args.run as unknown as Run;
  const { namespace } = args;
  const lock = lockOf(args, run);
  const context = outer.within(0);
  const [permit, pulse] = [join(folder, "permit"), join(folder, "keeper")];
  let expires = context.clock.now() + lock.seconds * 1000;
  const extend = (): void =>
    existsSync(permit) ? utimesSync(permit, expires / 1000, expires / 1000) : undefined;
  const beat = (): void => (existsSync(pulse) ? utimesSync(pulse, new Date(), new Date()) : undefined);
  const ending = Promise.race([
    untilEnded(context, follow, beat).then(() => "died" as const),
    holdLock(context, lock, (time) => ((expires = time), extend())).then(() => "lost" as const),
  ]).catch(() => undefined);

  const watching = new Alarm(context);
  const observing = observeRoll(context, { namespace, roll: run.roll, onWatching: watching.ring });
  const guarding = guardCordons(context, run.holder, (node) =>
    writeFileSync(join(folder, `uncordoned-${node}`), ""),
  );
  const isWatching = Promise.all([watching.wait(WATCHING_SECONDS * 1000), guarding]).then(
    () => true,
    () => false,
  );
  if ((await Promise.race([isWatching, ending])) === true) {
    writeFileSync(permit, "");
    extend();
    writeFileSync(pulse, String(process.pid));
  } else context.stop(new Stopped("signal", "the keeper could not start"));
  const end = await ending;
  if (end === "lost") rmSync(permit, { force: true });
  context.stop(new Stopped("signal", "the run has ended"));
  if (end === "died") {
    // Ansible removes it too, unless it was killed.
    rmSync(folder, { recursive: true, force: true });
    const stop = { cause: "failed", at: timeOf(context), msg: DIED } as const;
    const close = async (held: Context): Promise<unknown> =>
      closeRun(held, namespace, { all: await readNodes(held), roll: run.roll }, (roll) =>
        roll.state === "running" && !roll.stop ? { stop } : {},
      );
    await lock.during(outer.overtime(TIDYING_SECONDS), 0, close).catch(() => undefined);
    await lock.release(outer);
  }
  await observing;
}
