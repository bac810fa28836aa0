import { homedir } from "node:os";
import { InputError } from "../core/errors.ts";
import { isMapping } from "../core/kube/objects.ts";
import { splitTerms } from "../core/kube/selector.ts";
import type { Mapping, Option, OptionType, Table } from "./table.ts";

/**
 * Reads values as Ansible does: null is absent, and numbers, booleans, lists and mappings may arrive as
 * strings. What cannot be read is left as it came, for the schema to refuse.
 */

export function toBoolean(value: unknown): unknown {
  const word = typeof value === "string" || typeof value === "number" ? String(value).trim() : "";
  if (/^(true|yes|on|y|t|1)$/i.test(word)) return true;
  return /^(false|no|off|n|f|0)$/i.test(word) ? false : value;
}

function toNumber(value: unknown): unknown {
  return typeof value === "string" && /^\s*[-+]?\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value;
}

function toText(value: unknown): unknown {
  return Number.isInteger(value) ? String(value) : value;
}

const SECONDS: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600 };
const SPAN = /(\d+(?:\.\d+)?)\s*(ms|s|m|h)\s*/g;

function toSeconds(value: unknown): unknown {
  if (typeof value !== "string" || value.replace(SPAN, "").trim() !== "" || value.trim() === "")
    return toNumber(value);
  return [...value.matchAll(SPAN)].reduce(
    (sum, [, n, unit = ""]) => sum + Number(n) * (SECONDS[unit] ?? 0),
    0,
  );
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

function toPath(value: unknown): unknown {
  return typeof value === "string" ? expandHome(value) : value;
}

const PYTHON: Record<string, string> = { True: "true", False: "false", None: "null" };

/** JSON, or the Python spelling that a list or mapping has once it is templated into a string. */
function fromLiteral(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return value;
  const json = value.replace(
    /"(?:[^"\\]|\\.)*"|'((?:[^'\\]|\\.)*)'|\b(?:True|False|None)\b/g,
    (token, quoted?: string) =>
      quoted === undefined
        ? (PYTHON[token] ?? token)
        : `"${quoted.replace(/\\'/g, "'").replace(/"/g, '\\"')}"`,
  );
  try {
    return JSON.parse(json);
  } catch {
    return value;
  }
}

function toList(given: unknown): unknown {
  const value = toText(fromLiteral(given));
  if (typeof value === "string") return splitTerms(value).filter(Boolean);
  return Array.isArray(value) ? value.map(toText) : value;
}

function toMapping(given: unknown): unknown {
  const value = fromLiteral(given);
  if (typeof value !== "string") return value;
  const pairs = value
    .trim()
    .split(/[\s,]+/)
    .map((pair) => /^(\w+)=(.*)$/.exec(pair));
  return pairs.every((pair) => pair !== null) ? Object.fromEntries(pairs.map(([, k, v]) => [k, v])) : value;
}

const readers: Record<OptionType, (value: unknown) => unknown> = {
  string: toText,
  text: (value) => value,
  path: toPath,
  boolean: toBoolean,
  booleanOrAuto: toBoolean,
  integer: toNumber,
  duration: toSeconds,
  amount: toNumber,
  version: (value) => value,
  selector: toText,
  list: toList,
  selectors: toList,
  mapping: toMapping,
  mappings: fromLiteral,
  pathOrMapping: (value) => toPath(fromLiteral(value)),
};

function read(given: unknown, option: Option, env: NodeJS.ProcessEnv): unknown {
  const value = readers[option.type](given);
  const { options } = option;
  if (!options) return value;
  const nested = (item: unknown): unknown => (isMapping(item) ? normalise(item, options, env) : item);
  return Array.isArray(value) ? value.map(nested) : nested(value);
}

function isAbsent(value: unknown, option: Option): boolean {
  return value === undefined || value === null || (value === "" && option.type !== "text");
}

export function normalise(given: Mapping, table: Table, env: NodeJS.ProcessEnv): Mapping {
  const args = new Map(Object.entries(given));
  for (const [name, option] of Object.entries(table)) {
    const spellings = [name, ...(option.aliases ?? [])];
    const used = spellings.filter((spelling) => !isAbsent(args.get(spelling), option));
    if (used.length > 1) throw new InputError(`${used.join(" and ")} are the same option: give one of them`);
    const sources = [used[0] && args.get(used[0]), option.env && env[option.env], option.default];
    const value = sources.find((source) => !isAbsent(source, option));
    for (const spelling of spellings) args.delete(spelling);
    if (value !== undefined) args.set(name, read(value, option, env));
  }
  return Object.fromEntries(args);
}
