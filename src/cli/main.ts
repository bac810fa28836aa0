import { InputError, messageOf } from "../core/errors.ts";
import { printable } from "../core/text.ts";
import { badInput, execute } from "../run/execute.ts";
import { stopOnInterrupt } from "../run/interrupt.ts";
import { toJson } from "../run/result.ts";
import { readCommandLine } from "./command-line.ts";
import type { Invocation } from "./invocation.ts";
import { displayOn } from "./progress.ts";
import { textOf } from "./text.ts";

const REQUESTS_LEVEL = 6;

async function run(invocation: Invocation): Promise<number> {
  const { subcommand, args, checkMode, diff, quiet, verbosity, spell, output, flags } = invocation;
  await subcommand.checkFlags?.(flags, args);
  const traces = verbosity >= REQUESTS_LEVEL;
  // What --watch shows is the command's output, and not progress beside it.
  const screen = output === "text" && args.watch ? process.stdout : process.stderr;
  // On a terminal, progress redraws its lines, and would wipe out those of the requests.
  const display = quiet || (traces && process.stderr.isTTY) ? undefined : displayOn(screen);
  const { result, status } = await execute(subcommand.command, await subcommand.step(), args, {
    checkMode,
    diff,
    spell,
    signal: stopOnInterrupt(),
    onProgress: display?.show,
    onRequest: traces ? (line) => process.stderr.write(`${printable(line)}\n`) : undefined,
  });
  display?.end();

  const usual = textOf(result, spell);
  const own = status === 2 ? undefined : await subcommand.present?.(result, { output, flags, usual });
  if (output === "text" && status === 2) process.stderr.write(`slipway: ${usual}\n`);
  else process.stdout.write(`${own ?? (output === "json" ? toJson(result, 2) : usual)}\n`);
  try {
    if (status !== 2) await subcommand.save?.(result, { output, flags, usual });
    return status;
  } catch (error) {
    process.stderr.write(`slipway: ${printable(messageOf(error))}\n`);
    return 2;
  }
}

async function main(words: string[]): Promise<number> {
  const invocation = await readCommandLine(words);
  if (invocation) return run(invocation);
  return words.length === 0 ? 2 : 0;
}

function refuse(error: unknown): number {
  const wantsJson = /(^| )(--output|-o)[= ]?json( |$)/.test(process.argv.join(" "));
  if (wantsJson) process.stdout.write(`${toJson(badInput(error).result, 2)}\n`);
  else process.stderr.write(`slipway: ${printable(messageOf(error))}\n`);
  return error instanceof InputError ? 2 : 1;
}

void main(process.argv.slice(2))
  .catch(refuse)
  .then((status) => (process.exitCode = status));
