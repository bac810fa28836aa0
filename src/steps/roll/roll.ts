import type { RollArgs } from "../../options/commands/roll.ts";
import type { Step } from "../shared/step.ts";
import { abort } from "./abort.ts";
import { pause, resume, skip, unskip } from "./control.ts";
import { status, type Status } from "./status.ts";

const orders = { status, pause, resume, skip, abort };

export const roll: Step<RollArgs, Partial<Status>> = (context, args) =>
  (args.step === "skip" && args.undo ? unskip : orders[args.step])(context.within(args.timeout), args);
