import { outcomeOfError } from "../../core/findings/of-error.ts";
import { accepting, isError } from "../../core/findings/finding.ts";
import { LOCK_LOST } from "../../core/roll/lock.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { firstErrors, stepError, stopSentence, type StepError } from "../../core/roll/step-error.ts";
import { listed } from "../../core/text.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import { acceptedBy, lockSeconds, type Answer, type RunArgs } from "./args.ts";
import { cordonWave } from "./cordon.ts";
import { drainWave } from "./drain.ts";
import { finishRun } from "./finish.ts";
import { RollLock } from "./lock.ts";
import { joined } from "./members.ts";
import { checkPrepared } from "./prepared.ts";
import { previews } from "./preview.ts";
import { settleWave } from "./settle.ts";
import { changeRoll, loadRoll, removed } from "./store.ts";
import { permitUpgrade } from "./upgrade.ts";
import { verifyWave } from "./verify.ts";

/** Takes the steps between begin and the end of a run. */

const steps = {
  prepared: checkPrepared,
  cordon: cordonWave,
  drain: drainWave,
  upgrade: permitUpgrade,
  verify: verifyWave,
  settle: settleWave,
  finish: finishRun,
};
type StepName = keyof typeof steps;

/** Once a run has failed, what is left is tidying up, which must not wait long for a server that is away. */
const TIDYING_SECONDS = 15;

export interface RunResult extends Omit<Answer, "state"> {
  /** Whether the role is to end the run now. */
  stopping?: boolean;
  released?: boolean;
  outcome?: { state: string; roll: string; name: string; msg: string };
}

/** Noted by the first step that hears of it, since the host may never come back. */
async function withEtcdSnapshot(context: Context, args: RunArgs, roll: RollRecord): Promise<RollRecord> {
  const saver = args.hosts?.find(({ etcd_snapshot }) => etcd_snapshot);
  if (!saver || roll.etcdSnapshot) return roll;
  const etcdSnapshot = `${saver.node}:${saver.etcd_snapshot}`;
  return changeRoll(context, args.namespace, roll.id, () => ({ etcdSnapshot }));
}

/** Never rejects: a fault of the whole step is an error that halts the wave. */
async function take(context: Context, args: RunArgs, lock: RollLock, name: StepName): Promise<Answer> {
  const underLock = (): Promise<Answer> =>
    lock.during(context, args.errors.length > 0 ? TIDYING_SECONDS : args.timeout, async (held) => {
      const roll = await loadRoll(held.within(args.timeout), args.namespace);
      if (roll?.id !== args.run.id) throw removed(args.run.id);
      return steps[name](held, args, await withEtcdSnapshot(held.within(args.timeout), args, roll));
    });
  try {
    const answer = await (context.write.stores ? underLock() : previews[name](context, args));
    // An error that belongs to no node's step, such as a surge that could not be taken back, stops the run too.
    const stray = accepting(answer.findings, acceptedBy(args)).filter(isError);
    const isUntold = stray.length > 0 && args.errors.length === 0 && !answer.errors?.length;
    return isUntold ? { ...answer, errors: [stepError(undefined, name, answer.msg, stray)] } : answer;
  } catch (error) {
    const { msg, findings } = outcomeOfError(error);
    return { msg, findings, errors: [stepError(undefined, name, msg)] };
  }
}

function waysOn(errors: StepError[]): string {
  if (errors.some(({ error }) => error.startsWith(LOCK_LOST)))
    return "See slipway status before you run again";
  const failed = errors.flatMap(({ node }) => node ?? []);
  return [
    "To go on, fix the cause and run the same playbook again: it skips the nodes that are done",
    `To go on without a node, first run slipway skip ${listed(failed, 20).replaceAll(",", "") || "NODE"}`,
    "To give up, run slipway abort",
  ].join(". ");
}

async function release(
  context: Context,
  lock: RollLock,
  { msg, failed }: Outcome,
  errors: StepError[],
): Promise<string> {
  if (!context.write.stores) return msg;
  const isFree = await lock.release(context);
  const stillLocked =
    "The lock could not be released: if the next run finds it held, add slipway_takeover=true";
  return [msg, failed && waysOn(errors), !isFree && stillLocked].filter(Boolean).join(". ");
}

/** For a caller of its own: a step fails with its errors, and the step that ends the run frees the lock. */
async function alone(context: Context, args: RunArgs, lock: RollLock, name: StepName): Promise<RunResult> {
  const { msg, findings, diff, wave, pods, errors = [], ...answer } = await take(context, args, lock, name);
  const failed = Boolean(answer.failed) || errors.length > 0;
  const result = {
    msg: msg || (failed ? stopSentence(errors) : "there is nothing to do"),
    findings,
    diff,
    wave,
    pods,
    failed,
  };
  // One node's failure leaves the lock to the rest of its wave, which settle then closes.
  const stops = (failed && (name === "cordon" || name === "settle")) || context.signal.aborted;
  if (!stops && name !== "finish") return result;
  if (stops && name !== "finish") {
    const causes = errors.length > 0 ? errors : [stepError(undefined, name, result.msg)];
    await take(context.overtime(TIDYING_SECONDS), { ...args, errors: causes }, lock, "finish");
  }
  return { ...result, msg: await release(context, lock, result, errors) };
}

/** For the role: errors are handed on as data, and only the step release fails. */
async function inRole(
  context: Context,
  args: RunArgs,
  lock: RollLock,
  names: (StepName | "release")[],
): Promise<RunResult> {
  const reported = (args.hosts ?? []).flatMap(({ name, node = name, error }) =>
    error ? [{ node, task: error.task, error: error.error }] : [],
  );
  let errors = firstErrors([...args.errors, ...reported]);
  let wave = args.nodes;
  const answers: Answer[] = [];
  for (const name of names.filter((one) => one !== "release")) {
    const isIdle = name !== "finish" && name !== "prepared" && wave.length === 0;
    const answer = isIdle
      ? undefined
      : await take(context, { ...args, step: name, nodes: wave, errors }, lock, name);
    if (answer) answers.push(name === names.at(-1) ? answer : { ...answer, passed: [] });
    errors = firstErrors([...errors, ...(answer?.errors ?? [])]);
    wave = answer?.wave ?? wave;
  }
  if (context.signal.aborted)
    errors = firstErrors([...errors, stepError(undefined, args.step, "a step was interrupted")]);

  const { pausing = args.pausing, state = "running", failed: _, pods: __, ...answer } = joined(answers);
  const failed = errors.length > 0;
  const msg = failed ? stopSentence(errors, [], context.write.stores) : answer.msg;
  if (names.includes("release")) {
    const last = await release(context, lock, { msg, findings: [], failed }, errors);
    return {
      msg: last || "the lock is free",
      findings: answer.findings,
      page: answer.page,
      failed,
      released: true,
    };
  }
  return {
    ...answer,
    troubled: { ...args.troubled, ...answer.troubled } as Answer["troubled"],
    wave,
    errors,
    pausing,
    stopping: failed || pausing,
    outcome: { state: failed ? "failed" : state, roll: args.run.id, name: args.name ?? "", msg },
  };
}

export async function takeRunStep(
  context: Context,
  args: RunArgs,
  step: StepName | "release",
): Promise<RunResult> {
  const lock = new RollLock(args.namespace, args.run.holder, lockSeconds(args, args.run.kept));
  const result =
    args.in_role || step === "release"
      ? await inRole(context, args, lock, args.then ? [step, args.then] : [step])
      : await alone(context, args, lock, step);
  return { ...result, findings: accepting(result.findings, acceptedBy(args)) };
}
