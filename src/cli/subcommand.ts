import type { ArgsOf, Command, Mapping, Table } from "../options/table.ts";
import type { Result } from "../run/result.ts";
import type { Step } from "../steps/shared/step.ts";

/** A step as the command line offers it. */
export interface Subcommand<T extends Table = Table, Extra = unknown> {
  command: Command<T>;
  /** Load the step with `import()`, so that the other subcommands start without it. */
  step: () => Promise<Step<ArgsOf<T>, Extra>>;
  /** Where the command's own summary does not fit. */
  summary?: string;
  /** What the words after the subcommand stand for: one of them is `one`, any other number `many`. */
  operands?: { label: string; one?: string; many?: string };
  /** Arguments that the subcommand fixes. They get no flag. */
  preset?: Mapping;
  /** The only options that get a flag, beside the connection's. */
  only?: readonly string[];
  /** It speaks to no cluster, so it has no connection flags. */
  local?: true;
  /** Flags for `present` and `save` alone, each taking a value, with their descriptions. */
  ownFlags?: Readonly<Record<string, string>>;
  /** Command lines, without the leading "slipway", and what each does. Tests run them. */
  examples: readonly (readonly [line: string, purpose: string])[];
  /**
   * Gives the text for standard output, already printable. Undefined asks for the
   * usual: the message and the findings as text, or the result as JSON.
   */
  present?: (result: Result & Partial<Extra>, view: View) => Promise<string | undefined>;
  /** Throws an InputError for `ownFlags` that must not be acted on. It is called before the step. */
  checkFlags?: (flags: View["flags"], args: Mapping) => Promise<void>;
  /** Writes the files that `ownFlags` name. The result is printed first, so a failure here does not lose it. */
  save?: (result: Result & Partial<Extra>, view: View) => Promise<void>;
}

export interface View {
  output: "text" | "json";
  flags: Readonly<Record<string, string | undefined>>;
  /** The usual text: the message, then the findings. */
  usual: string;
}

export function subcommand<T extends Table, Extra>(definition: Subcommand<T, Extra>): Subcommand {
  return definition as unknown as Subcommand;
}
