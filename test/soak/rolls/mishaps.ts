import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isReady, type Manifest } from "../../sandbox/api.ts";
import { toolFolder } from "../../sandbox/programs.ts";
import { kubelet } from "../../sandbox/sandbox.ts";
import { anyWrite, type Matcher } from "../../support/faults.ts";
import type { Handle } from "../../support/process.ts";
import { freePort } from "../../support/sshd.ts";
import type { Dice } from "../dice.ts";
import { killAllOf, processesOf } from "./processes.ts";
import type { RunOptions, Runs } from "./runs.ts";
import type { TaskStart } from "./user-tasks.ts";

/** The first run or runs of a roll. It gives whether what it is named after did happen, and removes the cause. */
type Mishap = (runs: Runs, dice: Dice) => Promise<boolean>;
type Action = NonNullable<RunOptions["onTask"]>;

const LOCK_SECONDS = 15;
const SHORT_LOCK = { slipway_lock_duration: `${LOCK_SECONDS}s` };
/** For a run that is meant to wait in vain. */
const IMPATIENT = { slipway_timeout: "20s" };
const aCordon: Matcher = ({ method, body }) => method === "PATCH" && body.includes('"unschedulable":true');

/** Makes a run in which `action` takes place during the nth such task. Gives the node, if it came to that. */
async function during(
  runs: Runs,
  task: TaskStart["task"],
  nth: number,
  action: Action,
  options?: RunOptions,
) {
  let [seen, node] = [0, undefined as string | undefined];
  const onTask: Action = (start) => {
    if (start.task !== task || ++seen !== nth) return undefined;
    node = start.node;
    return action(start);
  };
  return { status: await runs.run({ ...options, onTask }), node };
}

const anyTurn = (runs: Runs, dice: Dice): number => dice.between(1, runs.scene.nodes.length);

const killed: Mishap = async (runs, dice) => {
  const how = dice.pick(["ansible", "ansible", "everything", "SIGINT"]);
  const kill = (handle: Handle): void =>
    how === "ansible" ? handle.kill() : how === "SIGINT" ? handle.signal(how) : killAllOf(runs.cluster.id);
  let [running, writesLeft, wasKilled] = [undefined as Handle | undefined, dice.between(1, 24), false];
  const strike = (): void => {
    wasKilled = true;
    kill(running!);
  };
  const atWrite = dice.chance(0.7) && dice.pick(["before", "after"] as const);
  const onStart: RunOptions["onStart"] = ({ proxy, handle }) => {
    running = handle;
    const counts: Matcher = (request) =>
      anyWrite(request) && !request.path.includes("/events") && !request.query.has("dryRun");
    if (atWrite) proxy[atWrite]((request) => counts(request) && --writesLeft === 0, strike);
  };
  const task = dice.pick(["prepare", "patch"] as const);
  await during(runs, task, atWrite ? 0 : anyTurn(runs, dice), strike, { onStart, vars: SHORT_LOCK });
  writesLeft = -1;
  return wasKilled;
};

const secondRun: Mishap = async (runs, dice) => {
  const outlastsLock = dice.chance(0.5);
  const meet = async (): Promise<void> => {
    if (outlastsLock) await sleep((LOCK_SECONDS + 3) * 1000);
    await runs.run({ isSecond: true, onStart: ({ number }) => runs.referee.lockless.add(number) });
  };
  return Boolean((await during(runs, "prepare", anyTurn(runs, dice), meet, { vars: SHORT_LOCK })).node);
};

/** Starts a run that must wait for a task of an earlier one, and resolves once it does, or has ended. */
async function runBeside(runs: Runs, options: RunOptions): Promise<{ ended: Promise<unknown> }> {
  let ended: Promise<unknown> = Promise.resolve();
  await new Promise((resolve) => {
    const onStart: RunOptions["onStart"] = ({ handle }) =>
      void handle.waitForOutput(/is still running/).then(resolve, resolve);
    ended = runs.run({ ...options, onStart, isSecond: true }).finally(() => resolve(undefined));
  });
  return { ended };
}

const takeover: Mishap = async (runs, dice) => {
  let ended: Promise<unknown> | undefined;
  const take = async ({ run }: TaskStart): Promise<void> => {
    ({ ended } = await runBeside(runs, { vars: { slipway_takeover: true }, faults: false }));
    runs.referee.lockless.add(run);
  };
  const play = dice.pick([undefined, undefined, { ignore_errors: true }]);
  const { node } = await during(runs, "prepare", anyTurn(runs, dice), take, { play, isSecond: true });
  await ended;
  return Boolean(node);
};

/** Only ansible-playbook itself is killed, so its task lives on. */
const taskOutlivesRun: Mishap = async (runs, dice) => {
  let [running, ended]: [Handle?, Promise<unknown>?] = [];
  const kill = async ({ run }: TaskStart): Promise<void> => {
    running!.signal("SIGKILL");
    await runs.referee.awaitFreeLock(run);
    ({ ended } = await runBeside(runs, {}));
  };
  const onStart: RunOptions["onStart"] = ({ handle }) => (running = handle);
  const { node } = await during(runs, "prepare", anyTurn(runs, dice), kill, {
    onStart,
    isSecond: true,
    play: {},
  });
  while (node && !ended) await sleep(200);
  await ended;
  return Boolean(node);
};

const otherNamespace: Mishap = async (runs, dice) => {
  const meet = async (): Promise<void> => {
    const onStart: RunOptions["onStart"] = ({ number }) => runs.referee.lockless.add(number);
    await runs.run({ isSecond: true, vars: { slipway_namespace: "default" }, onStart });
  };
  return Boolean((await during(runs, "prepare", anyTurn(runs, dice), meet)).node);
};

const uncordoned: Mishap = async (runs, dice) => {
  const uncordon: Action = async ({ node }) => {
    await runs.cluster.uncordon(node);
    // As long as it takes an admin to type the next command.
    await sleep(2000);
  };
  return Boolean((await during(runs, "prepare", anyTurn(runs, dice), uncordon, { faults: false })).node);
};

const keeperLost: Mishap = async (runs, dice) => {
  const strike = (): void => {
    for (const { pid, command } of processesOf(runs.cluster.id))
      if (command.includes("roll.cjs")) process.kill(pid, dice.pick(["SIGKILL", "SIGSTOP"]));
  };
  return Boolean((await during(runs, "prepare", anyTurn(runs, dice), strike)).node);
};

/** Under a live run, or after one has failed. */
const recordLost: Mishap = async (runs, dice) => {
  const { cluster, scene } = runs;
  const roll: [string, string] = ["ConfigMap", "slipway-roll"];
  const annotations = { "slipway.k8s/upgrade": dice.pick([null, "{"]) };
  const lose = dice.pick<() => Promise<unknown>>([
    () => cluster.remove(roll),
    () => cluster.patch(roll, { data: { roll: "{" } }),
    () =>
      Promise.all(
        [...runs.begun].map((node) => cluster.patch(["Node", node], { metadata: { annotations } })),
      ),
  ]);
  if (dice.chance(0.5))
    return Boolean((await during(runs, "prepare", scene.nodes.length, async () => void (await lose()))).node);
  const { node } = await failTask(runs, dice);
  if (node) await lose();
  return Boolean(node);
};

const aborted: Mishap = async (runs, dice) => {
  const abort: Action = async ({ run }) => {
    await runs.order("abort");
    await sleep(2000);
    runs.referee.lockless.add(run);
    runs.referee.done.clear();
  };
  // A later play's node that stays out would rightly keep the next roll's first play from beginning.
  const turn = runs.scene.inPlays ? 1 : anyTurn(runs, dice);
  return Boolean((await during(runs, "prepare", turn, abort, { faults: false })).node);
};

/** The upgrade breaks its own node, or one that is done dies during the last wave. */
const dyingNode: Mishap = async (runs, dice) => {
  const { cluster, referee, scene } = runs;
  const isLate = dice.chance(0.4);
  let victim: string | undefined;
  const die: Action = async ({ node }) => {
    victim = isLate ? [...referee.patched][0]! : node;
    await kubelet.kill(victim);
    await cluster.waitFor(["Node", victim], (now) => !isReady(now));
    return isLate ? undefined : "changed";
  };
  const vars = { ...IMPATIENT, slipway_accept: dice.pick([[], ["NodeNotReady"]]) };
  await during(runs, "patch", isLate ? scene.nodes.length : anyTurn(runs, dice), die, { vars });
  if (victim) await runs.restart(victim);
  return victim !== undefined;
};

/** With a handler, the task that fails comes after the one that notified it. */
function failTask(runs: Runs, dice: Dice, options?: RunOptions) {
  const fail: Action = ({ node }) => {
    if (!options?.play?.ignore_errors) runs.prepared.add(node);
    return "fail";
  };
  return during(runs, runs.scene.byHandler ? "check" : "prepare", anyTurn(runs, dice), fail, options);
}

const failingTask: Mishap = async (runs, dice) => {
  const play = dice.pick([undefined, undefined, {}, { any_errors_fatal: true }, { ignore_errors: true }]);
  return Boolean((await failTask(runs, dice, { play })).node);
};

/** A pod that no controller would recreate comes to a node between the plan and its drain. */
const failingDrain =
  (options: RunOptions): Mishap =>
  async (runs) => {
    let pod: Manifest | undefined;
    const onStart: RunOptions["onStart"] = ({ proxy }) =>
      proxy.before(
        aCordon,
        async ({ path }) => (pod = await runs.cluster.pod({ on: path.split("/").pop() })),
      );
    await runs.run({ ...options, onStart });
    if (pod) await runs.cluster.remove(pod);
    return pod !== undefined;
  };

const endsEarly: Mishap = async (runs, dice) => {
  const last = [{ "ansible.builtin.meta": dice.pick(["end_host", "end_play"]) }];
  return Boolean((await during(runs, "prepare", 1, () => undefined, { last })).node);
};

const otherTaskFile: Mishap = async (runs, dice) => {
  const { node } = await failTask(runs, dice);
  if (!node) return false;
  // It is another roll, so the open one is not its to carry on.
  const onStart: RunOptions["onStart"] = ({ number }) => runs.referee.lockless.add(number);
  await runs.run({ file: "other.yml", vars: { slipway_name: undefined }, onStart });
  return true;
};

/** Each of these must stop the run, at the start or in its course. */
const badPlays: Mishap = async (runs, dice) => {
  const node = dice.pick(runs.scene.nodes);
  const unreachable = {
    ansible_connection: "ssh",
    ansible_ssh_executable: join(await toolFolder("openssh"), "ssh"),
    ansible_ssh_args: "-F none",
    ansible_host: "127.0.0.1",
    ansible_port: await freePort(),
  };
  const options = dice.pick<RunOptions>([
    { play: { strategy: "free" } },
    { env: { ANSIBLE_STRATEGY: "free" } },
    { first: [{ "ansible.builtin.include_role": { name: "no_such_role" } }] },
    { hostVars: { [node]: unreachable } },
  ]);
  await runs.run(options);
  return true;
};

const hostLimits: Mishap = async (runs) => {
  const { referee, scene } = runs;
  const limitOf = (index: number): Manifest => ({ slipway_max_unavailable: index === 0 ? 3 : 1 });
  const hostVars = Object.fromEntries(scene.nodes.map((node, index) => [node, limitOf(index)]));
  referee.limit = 1;
  await runs.run({ hostVars, vars: { slipway_max_unavailable: undefined } });
  referee.limit = scene.limit;
  return true;
};

const adminCordon: Mishap = async (runs, dice) => {
  const { cluster, referee, scene } = runs;
  const cordon: Action = async ({ node }) => {
    const others = scene.nodes.filter((other) => other !== node);
    const cordoned = await Promise.all(others.map((other) => cluster.isCordoned(other)));
    const free = others.filter((_, index) => !cordoned[index]);
    if (free.length === 0) return;
    const chosen = dice.pick(free);
    referee.cordonedByAdmin.add(chosen);
    await cluster.cordon(chosen);
  };
  await during(runs, "prepare", anyTurn(runs, dice), cordon, { vars: IMPATIENT });
  const [node] = referee.cordonedByAdmin;
  referee.cordonedByAdmin.clear();
  if (node) await cluster.uncordon(node);
  return node !== undefined;
};

/** A run that is held ends well. It has no faults, which could give it another reason to fail. */
async function held(runs: Runs, why: string, begin: () => Promise<unknown>, options?: RunOptions) {
  const hold = async (): Promise<void> => {
    await begin();
    runs.referee.hold = why;
  };
  const { node, status } = await during(runs, "prepare", 1, hold, { ...options, faults: false });
  // Where a play follows, only a failure keeps that from beginning.
  if (status !== 0 && !runs.scene.inPlays)
    runs.referee.count("pauses, skips or windows not honoured", `exit ${status} ${why}`);
  return node !== undefined;
}

const pause: Mishap = async (runs, dice) => {
  if (!(await held(runs, "while paused", () => runs.order("pause")))) return false;
  if (dice.chance(0.5)) await runs.run();
  await runs.order("resume");
  runs.referee.hold = undefined;
  return true;
};

const window: Mishap = async (runs, dice) => {
  const MINUTE = 60_000;
  const clock = (time: number): string => new Date(time).toISOString().slice(11, 16);
  const between = (start: number, end: number) => ({
    vars: { slipway_window: { start: clock(start), end: clock(end), timezone: "UTC" } },
  });
  const end = Math.ceil((Date.now() + 40_000) / MINUTE) * MINUTE;
  const isShut = dice.chance(0.4);
  if (isShut) runs.referee.hold = "before the window";
  const options = isShut ? between(end + 60 * MINUTE, end + 120 * MINUTE) : between(end - 60 * MINUTE, end);
  const hasClosed = await held(runs, "after the window", () => sleep(end + 1000 - Date.now()), options);
  runs.referee.hold = undefined;
  return isShut || hasClosed;
};

const skip: Mishap = async (runs, dice) => {
  const { node } = await failTask(runs, dice);
  if (!node) return false;
  await runs.order("skip", node);
  if (dice.chance(0.3)) await runs.order("skip", "--undo", node);
  else runs.referee.skipped.add(node);
  return true;
};

/** By the name under which the totals count it, with its weight. */
export const MISHAPS: Record<string, [Mishap, number]> = {
  kills: [killed, 5],
  "second runs": [secondRun, 2],
  takeovers: [takeover, 2],
  "dying nodes": [dyingNode, 2],
  "failing tasks": [failingTask, 3],
  "failing drains under ignore_errors": [failingDrain({ play: { ignore_errors: true } }), 1],
  "failing drains under on_blocked: skip": [failingDrain({ vars: { slipway_on_blocked: "skip" } }), 1],
  "end_host or end_play": [endsEarly, 2],
  "runs with another task file": [otherTaskFile, 1],
  "free strategies, missing roles or unreachable hosts": [badPlays, 2],
  "limits that differ by host": [hostLimits, 1],
  "admin cordons": [adminCordon, 1],
  pauses: [pause, 2],
  windows: [window, 1],
  skips: [skip, 2],
  "tasks that outlive their run": [taskOutlivesRun, 2],
  "runs with another namespace": [otherNamespace, 1],
  "uncordons during a task": [uncordoned, 2],
  "keepers killed or stopped": [keeperLost, 2],
  "records deleted or damaged": [recordLost, 3],
  aborts: [aborted, 1],
};
