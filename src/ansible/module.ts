import { InputError } from "../core/errors.ts";
import { isMapping } from "../core/kube/objects.ts";
import { decodeText, readTextFile } from "../files/text.ts";
import { toBoolean } from "../options/normalise.ts";
import type { Spelling } from "../options/parse.ts";
import type { ArgsOf, Command, Mapping, Table } from "../options/table.ts";
import { badInput, execute, type Execution } from "../run/execute.ts";
import { stopOnInterrupt } from "../run/interrupt.ts";
import { toJson } from "../run/result.ts";
import type { Step } from "../steps/shared/step.ts";
import { progressInto } from "./progress-file.ts";

async function readArguments(path: string | undefined): Promise<Mapping> {
  const source = path ? `the arguments file ${path}` : "standard input";
  const text = path
    ? await readTextFile(path, "the arguments file")
    : decodeText(Buffer.concat(await process.stdin.toArray()));
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The parser's own message may quote a secret, so only the place is taken from it.
    const position = /position (\d+)/.exec(String(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new InputError(text.trim() ? `${source} is not valid JSON${where}` : `${source} is empty`);
  }
  if (!isMapping(value)) throw new InputError(`${source} must hold one JSON object of options`);
  return isMapping(value.ANSIBLE_MODULE_ARGS) ? value.ANSIBLE_MODULE_ARGS : value;
}

/** A value that is neither true nor false is refused, as taking it for false would make a check real. */
function switchOf(given: Mapping, name: string): boolean {
  const value = toBoolean(given[name] ?? false);
  if (typeof value !== "boolean") throw new InputError(`${name} must be true or false`);
  return value;
}

/** Runs a step on arguments as Ansible gives them, with its own switches among them. */
export async function answer<T extends Table, Extra>(
  command: Command<T>,
  step: Step<ArgsOf<T>, Extra>,
  given: Mapping,
  signal: AbortSignal,
  spell?: Spelling,
): Promise<Execution<Extra>> {
  const own = Object.entries(given).filter(([name]) => !name.startsWith("_ansible_"));
  return execute(command, step, Object.fromEntries(own), {
    checkMode: switchOf(given, "_ansible_check_mode"),
    diff: switchOf(given, "_ansible_diff"),
    signal,
    spell,
    onProgress: progressInto(given._ansible_progress_file),
  });
}

/** The whole of a module: an arguments file in, exactly one JSON object out. */
export function serve(take: (given: Mapping, signal: AbortSignal) => Promise<Execution<unknown>>): void {
  void readArguments(process.argv[2])
    .then((given) => take(given, stopOnInterrupt()))
    .catch(badInput)
    .then(({ result, status }) => {
      process.exitCode = status;
      process.stdout.write(`${toJson(result)}\n`);
    });
}

export function runModule<T extends Table, Extra>(command: Command<T>, step: Step<ArgsOf<T>, Extra>): void {
  serve((given, signal) => answer(command, step, given, signal));
}
