import parse from "yargs-parser";
import { InputError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import { toBoolean } from "../options/normalise.ts";
import type { Spelling } from "../options/parse.ts";
import type { Mapping } from "../options/table.ts";
import { dashed, flagsOf, type Flag } from "./flags.ts";
import type { Subcommand, View } from "./subcommand.ts";

export interface Invocation extends Omit<View, "usual"> {
  args: Mapping;
  checkMode: boolean;
  diff: boolean;
  quiet: boolean;
  verbosity: number;
  spell: Spelling;
}

const KUBECTL_DRY_RUN = new Map(Object.entries({ client: true, server: true, none: false }));

function isValueOf(flag: string, next = ""): boolean {
  return /^(true|false)$/i.test(next) || (flag === "--dry-run" && KUBECTL_DRY_RUN.has(next));
}

/**
 * Gives every switch a value, and every short flag its long name. The parser then reads all flags as
 * strings: left to itself it takes --force=yes for false.
 */
function spellOut(words: string[], flags: Map<string, Flag>): string[] {
  const spelt: string[] = [];
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, letter = "", attached] = /^-([a-z])=?(.+)?$/.exec(word) ?? [];
    const short = flags.get(letter)?.names[0];
    if (short) word = attached ? `--${short}=${attached}` : `--${short}`;
    const isSwitch = (name: string): boolean => flags.get(name)?.option.type === "boolean";
    if (word.startsWith("--") && isSwitch(word.slice(2)))
      spelt.push(`${word}=${isValueOf(word, rest[0]) ? rest.shift() : "true"}`);
    else if (word.startsWith("--no-") && isSwitch(word.slice(5))) spelt.push(`--${word.slice(5)}=false`);
    // The parser would take a lone dash, which names standard input, for a flag.
    else if (rest[0] === "-" && flags.has(word.slice(2))) spelt.push(`${word}=${rest.shift()}`);
    else spelt.push(word);
  }
  return spelt;
}

function valueOf({ names, option }: Flag, given: string[]): unknown {
  if (option.type === "selectors") return given.filter(Boolean);
  if (given.includes("")) throw new InputError(`${dashed(names[0])} needs a value`);
  return option.type === "list" ? given.join(",") : given.at(-1);
}

function store(target: Mapping, [name = "", ...deeper]: string[], value: unknown): void {
  if (deeper.length === 0) target[name] = value;
  else store((target[name] ??= {}) as Mapping, deeper, value);
}

function switchOf(flag: string, value: unknown): boolean {
  const read = toBoolean(value ?? false);
  if (typeof read !== "boolean")
    throw new InputError(`--${flag} must be true or false, not "${String(value)}"`);
  return read;
}

function storeOperands({ operands }: Subcommand, given: string[], args: Mapping): void {
  const words = operands?.label === "NODE" ? given.map((word) => word.replace(/^(no|nodes?)\//, "")) : given;
  if (words.length === 0) return;
  if (words.length === 1 && operands?.one) args[operands.one] = words[0];
  else if (operands?.many) args[operands.many] = [args[operands.many] ?? [], words].flat().join(",");
  else throw new InputError(`unexpected argument "${words.at(-1)}"`);
}

export function readLine(subcommand: Subcommand, words: string[]): Invocation {
  const flags = flagsOf(subcommand);
  const byName = new Map(flags.flatMap((flag) => flag.names.map((name) => [name, flag] as const)));
  const { _: operands, ...parsed } = parse(spellOut(words, byName), {
    string: [...byName.keys()],
    configuration: {
      "boolean-negation": false,
      "camel-case-expansion": false,
      "dot-notation": false,
      "parse-numbers": false,
      "parse-positional-numbers": false,
    },
  });

  const values = new Map<Flag, string[]>();
  for (const [name, value] of Object.entries(parsed)) {
    const flag = byName.get(name);
    if (!flag)
      throw new InputError(
        `unknown flag ${dashed(name)}${didYouMean(`--${name}`, [...byName.keys()].map(dashed))}`,
      );
    values.set(flag, [values.get(flag) ?? [], value as string | string[]].flat());
  }

  const front: Record<string, string | undefined> = {};
  const given: Mapping = { ...subcommand.preset };
  for (const [flag, value] of values)
    store(flag.group === "front" ? front : given, flag.path, valueOf(flag, value));
  storeOperands(subcommand, operands.map(String), given);
  const { insecure_skip_tls_verify: insecure, ...args } = given;
  if (insecure !== undefined) args.validate_certs = !switchOf("insecure-skip-tls-verify", insecure);

  const { output = "text", dry_run: dryRun = "none", v: level = "0" } = front;
  if (!/^\d+$/.test(level)) throw new InputError(`-v must be a whole number, such as 6, not "${level}"`);
  if (output !== "text" && output !== "json")
    throw new InputError(`--output must be text or json, not "${output}"`);
  return {
    args,
    output,
    flags: front,
    checkMode: switchOf("dry-run", KUBECTL_DRY_RUN.get(dryRun) ?? dryRun),
    diff: switchOf("diff", front.diff),
    quiet: switchOf("quiet", front.quiet),
    verbosity: Number(level),
    spell(path) {
      const { one, many, label = "" } = subcommand.operands ?? {};
      if (path[0] === one || path[0] === many) return label;
      const flag = flags.find((candidate) => candidate.path.at(-1) === path.at(-1));
      return flag ? dashed(flag.names[0]) : path.join(".");
    },
  };
}
