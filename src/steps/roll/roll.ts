import { InputError } from "../../core/errors.ts";
import { spelledFor } from "../../core/findings/finding.ts";
import { inRole } from "../../options/spelling.ts";
import type { Step } from "../shared/step.ts";
import { abort } from "./abort.ts";
import type { RollArgs } from "./args.ts";
import { begin, type Begun } from "./begin.ts";
import { match } from "./hosts.ts";
import { pause, resume, skip } from "./control.ts";
import { keep } from "./keep.ts";
import { takeRunStep, type RunResult } from "./run.ts";
import { status, type Status } from "./status.ts";

const takeStep: Step<RollArgs, Partial<Begun & Status & RunResult>> = async (context, args) => {
  const { step, run, keeper } = args;
  if (step === "begin") return begin(context, args);
  const outsideRun = { match, status, abort, pause, resume, skip };
  if (step in outsideRun)
    return outsideRun[step as keyof typeof outsideRun](context.within(args.timeout), args);
  if (!run) throw new InputError(`the step ${step} needs run, as begin returned it`);
  if (step !== "keep")
    return takeRunStep(context, { ...args, run }, step as Exclude<typeof step, keyof typeof outsideRun>);
  if (!keeper) throw new InputError("the step keep is started by begin");
  return keep(context, { ...args, run }, keeper);
};

export const roll: typeof takeStep = async (context, args) => {
  const outcome = await takeStep(context, args);
  return { ...outcome, findings: spelledFor(inRole, outcome.findings) };
};
