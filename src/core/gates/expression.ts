import { Environment, type ASTNode } from "@marcbachmann/cel-js";
import { InputError, messageOf } from "../errors.ts";
import { isMapping } from "../kube/objects.ts";
import { listed } from "../text.ts";
import type { GatedObject } from "./gate.ts";
import { useRe2 } from "./matches.ts";

/** CEL over one object. Import this file with `import()`, so that a run without gates does not load CEL. */

const PARTS = ["metadata", "spec", "status", "data"];
const VARIABLES = [...PARTS, "object"];
const LONGEST_EXPRESSION = 10_000;
const LONGEST_VALUE = 200;

const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
for (const name of VARIABLES) environment.registerVariable(name, "dyn");
useRe2(environment);
// As in Kubernetes' own CEL.
environment.registerFunction("list.sum(): dyn", (items: (number | bigint)[]) =>
  items.every((item) => typeof item === "bigint")
    ? items.reduce((sum, item) => sum + item, 0n)
    : items.reduce<number>((sum, item) => sum + Number(item), 0),
);

export interface Expression {
  /** Throws where the object does not fit, such as for a missing field. */
  evaluate(object: GatedObject): unknown;
  /** The fields that it reads, with their values in this object. */
  describe(object: GatedObject): string;
}

/** JSON has one kind of number. Kubernetes gives CEL the whole ones as integers. */
function withIntegers(value: unknown): unknown {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  if (Array.isArray(value)) return value.map(withIntegers);
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withIntegers(inner)]));
}

function variablesOf(object: GatedObject): Record<string, unknown> {
  return { ...Object.fromEntries(PARTS.map((part) => [part, object[part] ?? {}])), object };
}

function isNode(value: unknown): value is ASTNode {
  return isMapping(value) && "op" in value;
}

/** The keys of a plain field, such as status.ceph.health. */
function fieldOf(node: ASTNode): string[] | undefined {
  if (node.op === "id") return VARIABLES.includes(node.args) ? [node.args] : undefined;
  if (node.op !== "." && node.op !== ".?" && node.op !== "[]" && node.op !== "[?]") return undefined;
  const [owner, key] = node.args;
  const name = typeof key === "string" ? key : key.op === "value" ? String(key.args) : undefined;
  const path = fieldOf(owner);
  return path && name !== undefined ? [...path, name] : undefined;
}

function fieldsIn(part: unknown): string[][] {
  if (Array.isArray(part)) return part.flatMap(fieldsIn);
  if (!isNode(part)) return [];
  const field = fieldOf(part);
  return field ? [field] : fieldsIn(part.args);
}

/** A mapping shows only its keys, and a condition its type and status. */
function shown(value: unknown): string {
  if (Array.isArray(value)) return `[${listed(value.map(shown), 10)}]`;
  if (!isMapping(value)) return JSON.stringify(value).slice(0, LONGEST_VALUE);
  const { type, status } = value;
  if (typeof type === "string" && typeof status === "string") return `${type}=${status}`;
  return `{${listed(Object.keys(value), 10)}}`;
}

function valueAt(root: unknown, keys: string[]): unknown {
  const step = (value: unknown, key: string): unknown =>
    typeof value === "object" && value !== null && Object.hasOwn(value, key)
      ? (value as Record<string, unknown>)[key]
      : undefined;
  return keys.reduce(step, root);
}

/** The library's message goes on to draw the expression over several lines. */
export function causeOf(error: unknown): string {
  return messageOf(error).split("\n")[0] ?? "";
}

/** `label` names the expression in an error. `types` are those that it may give. */
export function compile(text: string, label: string, types: string[]): Expression {
  if (text.length > LONGEST_EXPRESSION)
    throw new InputError(`${label} is longer than ${LONGEST_EXPRESSION} characters`);
  const { valid, type = "", error } = environment.check(text);
  if (!valid) {
    const place = error?.range ? ` at character ${error.range.start + 1}` : "";
    const hint = /Unknown variable/.test(causeOf(error))
      ? `. Put text in quotes; the variables are ${VARIABLES.join(", ")}`
      : "";
    throw new InputError(`${label} is not valid CEL${place}: ${causeOf(error)}${hint}`);
  }
  if (type !== "dyn" && !types.includes(type))
    throw new InputError(`${label} must give a ${types[0]}, but its type is ${type}`);

  const run = environment.parse(text);
  const fields = new Map(fieldsIn(run.ast).map((keys) => [keys.join("."), keys]));
  return {
    evaluate: (object) => run(variablesOf(withIntegers(object) as GatedObject)) as unknown,
    describe(object) {
      const values = [...fields].map(([name, keys]) => ({ name, value: valueAt(variablesOf(object), keys) }));
      const set = values.filter(({ value }) => value !== undefined);
      // Beside real values, a missing field of the metadata is a marker that was not set, and only noise.
      const unset = values.filter(
        ({ name, value }) => value === undefined && (set.length === 0 || !name.startsWith("metadata.")),
      );
      return [
        ...set.map(({ name, value }) => `${name} is ${shown(value)}`),
        ...unset.map(({ name }) => `${name} is not set`),
      ].join(", ");
    },
  };
}
