import { InputError, messageOf } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import { printable } from "../core/text.ts";
import { toBoolean } from "../options/normalise.ts";
import { badInput, execute } from "../run/execute.ts";
import { stopOnInterrupt } from "../run/interrupt.ts";
import { toJson } from "../run/result.ts";
import { subcommands } from "./commands.ts";
import { dashed, flagsOf } from "./flags.ts";
import { displayOn } from "./progress.ts";
import { readLine } from "./read-line.ts";
import type { Subcommand } from "./subcommand.ts";
import { textOf } from "./text.ts";

const REQUESTS_LEVEL = 6;

async function run(subcommand: Subcommand, words: string[]): Promise<number> {
  const { args, checkMode, diff, quiet, verbosity, spell, output, flags } = readLine(subcommand, words);
  await subcommand.checkFlags?.(flags, args);
  const traces = verbosity >= REQUESTS_LEVEL;
  // What --watch shows is the command's output, and not progress beside it.
  const screen =
    output === "text" && toBoolean(args.watch ?? false) === true ? process.stdout : process.stderr;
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

function wantsAssistance(words: string[]): boolean {
  const [first = "help"] = words;
  return (
    ["help", "completion", "--version", "--get-yargs-completions"].includes(first) ||
    words.some((word) => word === "--help" || word === "-h")
  );
}

/** The words for yargs, which takes a completion's shell from the environment alone. */
function requestOf(words: string[]): string[] {
  const [first = "help", second] = words;
  if (first === "help") return [...words.slice(1), "--help"];
  if (first !== "completion" || second === undefined) return words;
  if (second === "--help" || second === "-h") return ["--help"];
  if (second !== "bash" && second !== "zsh")
    throw new InputError(`completion is for bash or zsh, not "${second}"`);
  Object.assign(process.env, { SHELL: second, ZSH_NAME: "" });
  return ["completion"];
}

/** As with kubectl, flags may come before the command. A flag's value is not the command, whatever it is. */
function placeOfCommand(words: string[]): number {
  if (!words[0]?.startsWith("-")) return 0;
  const flags = Object.values(subcommands).flatMap(flagsOf);
  const valued = flags.flatMap(({ names, option }) => (option.type === "boolean" ? [] : names.map(dashed)));
  return words.findIndex(
    (word, index) => Object.hasOwn(subcommands, word) && !valued.includes(words[index - 1] ?? ""),
  );
}

async function main(words: string[]): Promise<number> {
  if (wantsAssistance(words)) {
    const { assist } = await import("./help.ts");
    await assist(requestOf(words));
    return words.length === 0 ? 2 : 0;
  }
  const place = placeOfCommand(words);
  const name = words[place];
  if (name === undefined) throw new InputError("no command was given; slipway --help lists them");
  const subcommand = Object.hasOwn(subcommands, name) ? subcommands[name] : undefined;
  if (subcommand) return run(subcommand, words.toSpliced(place, 1));
  const hint = didYouMean(name, Object.keys(subcommands)) || "; slipway --help lists them";
  throw new InputError(`unknown command "${name}"${hint}`);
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
