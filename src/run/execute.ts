import { connect } from "../cluster/connect.ts";
import { InputError } from "../core/errors.ts";
import { isError } from "../core/findings/finding.ts";
import { outcomeOfError } from "../core/findings/of-error.ts";
import type { ConnectionArgs } from "../options/connection.ts";
import { parseArguments, type Spelling } from "../options/parse.ts";
import type { ArgsOf, Command, Table } from "../options/table.ts";
import type { Progress } from "../ports.ts";
import type { Outcome, Step } from "../steps/shared/step.ts";
import { openContext, systemClock } from "./context.ts";
import { redact, resultOf, type Leniency, type Result } from "./result.ts";

export interface RunOptions {
  /** Store nothing, and report what would happen. */
  checkMode?: boolean;
  /** Add `diff` to the result. */
  diff?: boolean;
  /** Stops the step, which still resolves with a truthful result. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  /** Takes a line for each request to the API server, with its outcome and time. */
  onRequest?: (line: string) => void;
}

export interface Execution<Extra> {
  /** The step's own keys are missing where it failed before it had them. */
  result: Result & Partial<Extra>;
  /** 0 done, 1 failed or blocked, 2 bad input. */
  status: 0 | 1 | 2;
}

const DEFAULT_PATIENCE = 2;

export function badInput<Extra>(error: unknown): Execution<Extra> {
  return { result: resultOf(outcomeOfError(error), false, {}) as Result & Partial<Extra>, status: 2 };
}

/** Runs a step for any front. It never rejects: every failure is a result. */
export async function execute<T extends Table, Extra>(
  command: Command<T>,
  step: Step<ArgsOf<T>, Extra>,
  given: unknown,
  options: RunOptions & { spell?: Spelling } = {},
): Promise<Execution<Extra>> {
  let args: ArgsOf<T> & ConnectionArgs & Leniency & { dry_run?: boolean };
  try {
    args = parseArguments(command, given, process.env, options.spell);
  } catch (error) {
    return badInput(error);
  }

  const connection = connect(args, {
    checkMode: Boolean(options.checkMode || args.dry_run),
    patience: args.connect_timeout ?? command.patience ?? DEFAULT_PATIENCE,
    clock: systemClock,
    trace: options.onRequest,
  });
  const [context, end] = openContext({
    bind: (signal) => connection.bind(signal),
    clock: systemClock,
    progress: (progress) => options.onProgress?.(redact(progress, connection.secrets())),
    interrupt: options.signal,
  });

  let outcome: Outcome;
  let wasBadInput = false;
  try {
    outcome = await step(context, args);
  } catch (error) {
    outcome = outcomeOfError(error);
    wasBadInput =
      error instanceof InputError || outcome.findings.some((f) => isError(f) && f.code === "Forbidden");
  }
  end();
  connection.close();

  const changed = context.write.journal.length > 0;
  const { diff, ...plain } = outcome;
  const result = resultOf(options.diff && diff ? outcome : plain, changed, args);
  return {
    result: redact(result, connection.secrets()) as Result & Partial<Extra>,
    status: !result.failed ? 0 : wasBadInput && !changed ? 2 : 1,
  };
}
