import type { Arguments } from "yargs-parser";
import { InputError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import type { Spelling } from "../options/parse.ts";
import type { Mapping } from "../options/table.ts";
import { dashed, flagsOf, type Flag } from "./flags.ts";
import type { Subcommand, View } from "./subcommand.ts";

/** What a command line asks for. */
export interface Invocation extends Omit<View, "usual"> {
  subcommand: Subcommand;
  args: Mapping;
  checkMode: boolean;
  diff: boolean;
  quiet: boolean;
  verbosity: number;
  spell: Spelling;
}

function valueOf({ names, option }: Flag, given: unknown[]): unknown {
  if (option.type === "selectors") return given.filter(Boolean);
  if (given.includes("")) throw new InputError(`${dashed(names[0])} needs a value`);
  const { type, choices } = option;
  const odd = type === "string" && choices && given.find((value) => !choices.includes(value as string));
  if (odd)
    throw new InputError(
      `${dashed(names[0])} cannot be "${String(odd)}": give one of "${choices.join('", "')}"`,
    );
  return type === "list" ? given.join(",") : given.at(-1);
}

function store(target: Mapping, [name = "", ...deeper]: string[], value: unknown): void {
  if (deeper.length === 0) target[name] = value;
  else store((target[name] ??= {}) as Mapping, deeper, value);
}

function storeOperands({ operands }: Subcommand, given: string[], args: Mapping): void {
  const words = operands?.label === "NODE" ? given.map((word) => word.replace(/^(no|nodes?)\//, "")) : given;
  if (words.length === 0) return;
  if (words.length === 1 && operands?.one) args[operands.one] = words[0];
  else if (operands?.many) args[operands.many] = [args[operands.many] ?? [], words].flat().join(",");
  else throw new InputError(`unexpected argument "${words.at(-1)}"`);
}

/** Turns what yargs has parsed into a step's arguments. */
export function invocationOf(subcommand: Subcommand, parsed: Arguments): Invocation {
  const { one, many, label = "" } = subcommand.operands ?? {};
  const flags = flagsOf(subcommand);
  const names = flags.flatMap((flag) => flag.names);
  const unknown = Object.keys(parsed).find((key) => key !== "_" && !names.includes(key));
  if (unknown !== undefined)
    throw new InputError(`unknown flag ${dashed(unknown)}${didYouMean(`--${unknown}`, names.map(dashed))}`);

  const front: Mapping = {};
  const given: Mapping = { ...subcommand.preset };
  for (const flag of flags) {
    const value = parsed[flag.names[0]];
    if (value !== undefined)
      store(flag.group === "front" ? front : given, flag.path, valueOf(flag, [value].flat()));
  }
  storeOperands(subcommand, parsed._.slice(1).map(String), given);
  const { insecure_skip_tls_verify: insecure, ...args } = given;
  if (insecure !== undefined) args.validate_certs = !insecure;

  const { output, dry_run, diff, quiet, v = "0", ...own } = front;
  if (!/^\d+$/.test(String(v)))
    throw new InputError(`-v must be a whole number, such as 6, not "${String(v)}"`);
  return {
    subcommand,
    args,
    output: output === "json" ? "json" : "text",
    flags: own as View["flags"],
    checkMode: dry_run === true,
    diff: diff === true,
    quiet: quiet === true,
    verbosity: Number(v),
    spell(path) {
      if (path[0] === one || path[0] === many) return label;
      const flag = flags.find((candidate) => candidate.path.at(-1) === path.at(-1));
      return flag ? dashed(flag.names[0]) : path.join(".");
    },
  };
}
