import type { connectionOptions } from "../options/connection.ts";
import type { ArgsOf, Command, Option, Table } from "../options/table.ts";
import type { Step } from "../steps/shared/step.ts";
import { execute, type RunOptions } from "./execute.ts";
import type { Result } from "./result.ts";

type Accepted<O extends Option, Parsed> = O["type"] extends "duration"
  ? number | string
  : O["type"] extends "list" | "selectors"
    ? Parsed | string
    : O extends { type: "mapping"; options: infer Nested extends Table }
      ? InputOf<Nested>
      : Parsed;

type Given<T extends Table> = { [Key in keyof ArgsOf<T> & keyof T]: Accepted<T[Key], ArgsOf<T>[Key]> };
type RequiredIn<T extends Table> = {
  [Key in keyof T]: T[Key] extends { required: true } ? Key : never;
}[keyof T];

/** A module's arguments as a caller writes them. */
export type InputOf<T extends Table> = Partial<Given<T>> & Pick<Given<T>, RequiredIn<T> & keyof Given<T>>;

export type Operation<T extends Table, Extra> = (
  args: InputOf<T> & InputOf<typeof connectionOptions>,
  options?: RunOptions,
) => Promise<Result & Partial<Extra>>;

/** A step as a function that takes its module's arguments, and resolves with its result, also a failed one. */
export function offer<T extends Table, Extra>(
  command: Command<T>,
  step: Step<ArgsOf<T>, Extra>,
): Operation<T, Extra> {
  return async (args, options) => (await execute(command, step, args, options)).result;
}
