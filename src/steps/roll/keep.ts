import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../../core/roll/machine.ts";
import { nodeRecordOf } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { Context } from "../../ports.ts";
import { observeRoll } from "../record/observe.ts";
import { Alarm } from "../shared/alarm.ts";
import { closeRun } from "./finish.ts";
import { lockOf, RollLock, type OnRenewal } from "./lock.ts";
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

/** Resolves when the lock is lost. A refusal may pass, and the permit expires by itself meanwhile. */
async function holdLock(context: Context, lock: RollLock, onRenewal: OnRenewal): Promise<"lost"> {
  for (; ; await new Alarm(context).wait(RETRY_MS)) {
    const attempt = context.within(0);
    const loss = await lock.hold(attempt, onRenewal).catch(() => undefined);
    attempt.stop("the attempt has ended");
    if (loss) return "lost";
  }
}

/** Notes each node that is uncordoned while this run's tasks have it. Only cordoned nodes are watched. */
async function guardCordons({ read }: Context, { holder }: Run, folder: string): Promise<void> {
  const permitted = new Map<string, string>();
  const check = (): void => {
    for (const [uid, name] of permitted)
      if (!view.items.has(uid) && permitted.delete(uid))
        writeFileSync(join(folder, `uncordoned-${name}`), "");
  };
  const view = await read.watch("Node", { fieldSelector: "spec.unschedulable=true" }, check, (node) => {
    const { name, uid, resourceVersion } = node.metadata;
    if (nodeRecordOf(node)?.upgradedBy === holder) permitted.set(uid, name);
    return { metadata: { name, uid, resourceVersion } };
  });
}

export async function keep(outer: Context, args: RoleArgs): Promise<void> {
  const [{ namespace }, { follow, folder }, run] = [args, args.keeper!, args.run as unknown as Run];
  const [lock, context] = [lockOf(args, run), outer.within(0)];
  const [permit, pulse] = [join(folder, "permit"), join(folder, "keeper")];
  const touch = (file: string, ms: number): unknown =>
    existsSync(file) && utimesSync(file, ms / 1000, ms / 1000);
  let expires = context.clock.now() + lock.seconds * 1000;
  const outlive = async (): Promise<"died"> => {
    for (; stateOfProcess(follow) !== "ended"; touch(pulse, Date.now()))
      await new Alarm(context).wait(POLL_MS);
    return "died";
  };
  const holding = holdLock(context, lock, (time) => touch(permit, (expires = time)));
  const ending = Promise.race([outlive(), holding]).catch(() => undefined);

  const watching = new Alarm(context);
  const observing = observeRoll(context, { namespace, roll: run.roll, onWatching: watching.ring });
  const starting = Promise.all([watching.wait(WATCHING_SECONDS * 1000), guardCordons(context, run, folder)]);
  if (Array.isArray(await Promise.race([starting, ending]).catch(() => undefined))) {
    writeFileSync(permit, "");
    touch(permit, expires);
    writeFileSync(pulse, String(process.pid));
  } else context.stop("the keeper could not start");
  const end = await ending;
  if (end === "lost") rmSync(permit, { force: true });
  context.stop("the run has ended");
  if (end === "died") {
    // Ansible removes it too, unless it was killed.
    rmSync(folder, { recursive: true, force: true });
    const stop = { cause: "failed", at: timeOf(context), msg: DIED } as const;
    const change = (roll: RollRecord): object => (roll.state === "running" && !roll.stop ? { stop } : {});
    const close = async (held: Context): Promise<unknown> =>
      closeRun(held, namespace, { all: await readNodes(held), roll: run.roll }, change);
    await lock.during(outer.overtime(TIDYING_SECONDS), 0, close).catch(() => undefined);
    await lock.release(outer);
  }
  await observing;
}
