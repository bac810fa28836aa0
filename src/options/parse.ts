import type { ErrorObject } from "ajv";
import { InputError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import { isMapping } from "../core/kube/objects.ts";
import { parseSelector } from "../core/kube/selector.ts";
import { versionFault } from "../core/kube/version.ts";
import { listed } from "../core/text.ts";
import type { ConnectionArgs } from "./connection.ts";
import { normalise } from "./normalise.ts";
import { allOptionsOf, types } from "./schema.ts";
import type { ArgsOf, Command, Mapping, Option, Table } from "./table.ts";
import { validatorFor } from "./validator.ts";

/** How the front in use writes an option: `delete_options.force`, or `--force`. */
export type Spelling = (path: string[]) => string;

const dotted: Spelling = (path) => path.join(".");

function quoted(value: unknown): string {
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "a list" : "a mapping";
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > 60 ? `${text.slice(0, 60)}…` : text;
}

function pathsIn(table: Table): string[] {
  return Object.entries(table).flatMap(([name, option]) => [
    name,
    ...(option.type === "mapping" ? pathsIn(option.options ?? {}).map((inner) => `${name}.${inner}`) : []),
  ]);
}

function unknownOption(path: string[], name: string, table: Table, spell: Spelling): string {
  const nested = pathsIn(table).find((known) => known.endsWith(`.${name}`));
  const hint = nested ? `; did you mean ${nested}?` : didYouMean(name, Object.keys(table));
  return `unknown option ${spell([...path, name])}${hint || `; the options are ${Object.keys(table).join(", ")}`}`;
}

function explain(error: ErrorObject, args: Mapping, root: Table, spell: Spelling): string {
  const path: string[] = [];
  let option: Option = { type: "mapping", description: "", options: root };
  let value: unknown = args;
  for (const key of error.instancePath.split("/").slice(1)) {
    if (!Array.isArray(value)) {
      path.push(key);
      option = option.options?.[key] ?? option;
    }
    value = (value as Mapping)[key];
  }
  if (error.keyword === "additionalProperties")
    return unknownOption(path, String(error.params.additionalProperty), option.options ?? {}, spell);
  if (error.keyword === "required")
    return `${spell([...path, String(error.params.missingProperty)])} is required`;
  const not = option.secret ? "" : `, not ${quoted(value)}`;
  if (option.choices)
    return `${spell(path)} must be one of ${listed(option.choices, 8)}${not}${didYouMean(String(value), option.choices)}`;
  const least = option.minimum === undefined ? "" : ` of ${option.minimum} or more`;
  return `${spell(path)} must be ${types[option.type].expected}${least}${not}`;
}

function checkValues(args: Mapping, table: Table, spell: Spelling, path: string[] = []): void {
  for (const [name, { type, options, check }] of Object.entries(table)) {
    for (const item of [args[name] ?? []].flat()) {
      if (options && isMapping(item)) checkValues(item, options, spell, [...path, name]);
      if (type === "selector" || type === "selectors") parseSelector(String(item));
      const fault = type === "version" && versionFault(String(item));
      if (fault) throw new InputError(`${spell([...path, name])} ${fault}`);
      check?.(String(item), spell([...path, name]));
    }
  }
}

function checkCombinations(args: Mapping, { exclusive = [], oneOf = [] }: Command, spell: Spelling): void {
  const spelt = (names: readonly string[]): string[] => names.map((name) => spell([name]));
  for (const names of exclusive) {
    // A switch that is off asks for nothing, and so excludes nothing.
    const given = names.filter((name) => args[name] !== undefined && args[name] !== false);
    if (given.length > 1) throw new InputError(`${spelt(given).join(" and ")} cannot be used together`);
  }
  for (const names of oneOf)
    if (names.every((name) => args[name] === undefined))
      throw new InputError(`one of ${[...new Set(spelt(names))].join(", ")} is required`);
}

export function parseArguments<T extends Table>(
  command: Command<T>,
  given: unknown,
  env: NodeJS.ProcessEnv,
  spell: Spelling = dotted,
): ArgsOf<T> & ConnectionArgs {
  if (!isMapping(given)) throw new InputError("the arguments must be a mapping of option names to values");
  const table = allOptionsOf(command);
  const args = normalise(given, table, env);
  const validate = validatorFor(command.name, table);
  if (!validate(args)) {
    const problems = (validate.errors ?? []).map((error) => explain(error, args, table, spell));
    throw new InputError([...new Set(problems)].slice(0, 5).join("; "));
  }
  checkCombinations(args, command, spell);
  checkValues(args, table, spell);
  return args as ArgsOf<T> & ConnectionArgs;
}
