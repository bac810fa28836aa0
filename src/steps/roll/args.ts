import type { command } from "../../options/commands/roll.ts";
import { drainOptions, timeoutOf } from "../../options/drain-options.ts";
import type { ArgsOf } from "../../options/table.ts";

export type RollArgs = ArgsOf<typeof command.options>;

/** The arguments of a step between begin and finish. */
export type RunArgs = RollArgs & Required<Pick<RollArgs, "run">>;

export function acceptedBy({ accept = [], drain }: RollArgs): string[] {
  return [...accept, ...(drain.accept ?? [])];
}

export function drainOf({ drain, timeout }: RollArgs): RollArgs["drain"] {
  return { ...drain, timeout: timeoutOf(drain, timeout) };
}

/** Where a drain's option stands among the role's variables. */
export function inRole(option: string): string | undefined {
  if (Object.hasOwn(drainOptions.delete_options.options, option))
    return `slipway_drain.delete_options.${option}`;
  return Object.hasOwn(drainOptions, option) ? `slipway_drain.${option}` : undefined;
}
