import type { command } from "../../options/commands/roll.ts";
import type { ArgsOf } from "../../options/table.ts";

export type RollArgs = ArgsOf<typeof command.options>;

/** The arguments of a step between begin and finish. */
export type RunArgs = RollArgs & Required<Pick<RollArgs, "run">>;

export function acceptedBy({ accept = [], drain }: RollArgs): string[] {
  return [...accept, ...(drain.accept ?? [])];
}
