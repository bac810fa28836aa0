import { Blocked, InputError, messageOf } from "../../core/errors.ts";
import { accepting, respelt } from "../../core/findings/finding.ts";
import type { Context } from "../../ports.ts";
import { abort } from "./abort.ts";
import { acceptedBy, inRole, type RollArgs, type RunArgs } from "./args.ts";
import { begin, type Begun } from "./begin.ts";
import { RollLock } from "./lock.ts";
import { beginUpgrade, drainNode, verifyNode } from "./node.ts";
import { status, type Status } from "./status.ts";
import { cordonWave, finishRoll, settleWave } from "./wave.ts";
import type { Outcome, Step } from "../shared/step.ts";

const steps = {
  cordon: cordonWave,
  drain: drainNode,
  upgrade: beginUpgrade,
  verify: verifyNode,
  settle: settleWave,
  finish: finishRoll,
};

const GO_ON =
  "To go on, mend the cause and run the same playbook again: it skips the nodes that are done. To give up, run slipway abort";

function failureOf(error: unknown): Outcome {
  return { failed: true, msg: messageOf(error), findings: error instanceof Blocked ? error.findings : [] };
}

async function underLock(context: Context, args: RunArgs, step: keyof typeof steps): Promise<Outcome> {
  const lock = new RollLock(args.namespace, args.run.holder, args.lock_duration);
  const run = lock.during(context, args.timeout, (held) => steps[step](held, args));
  const found = await run.catch(failureOf);
  const outcome = { ...found, findings: accepting(found.findings, acceptedBy(args)) };

  // One node's failure leaves the lock to the rest of its wave, which settle then closes.
  const endsRun =
    step === "finish" ||
    (outcome.failed && (step === "cordon" || step === "settle")) ||
    context.signal.aborted;
  if (!endsRun || !context.write.stores) return outcome;
  const stillLocked = (await lock.release(context))
    ? ""
    : ". The lock could not be released: run again with slipway_takeover=true";
  return { ...outcome, msg: `${outcome.msg}${outcome.failed ? `. ${GO_ON}` : ""}${stillLocked}` };
}

const takeStep: Step<RollArgs, Partial<Begun & Status>> = async (context, args) => {
  const { step, run } = args;
  if (step === "begin") return begin(context.within(args.timeout), args);
  if (step === "status") return status(context.within(args.timeout), args);
  if (step === "abort") return abort(context.within(args.timeout), args);
  if (!run) throw new InputError(`the step ${step} needs run, as begin returned it`);
  return underLock(context, { ...args, run }, step);
};

export const roll: typeof takeStep = async (context, args) => {
  const outcome = await takeStep(context, args);
  return { ...outcome, findings: respelt(outcome.findings, inRole) };
};
