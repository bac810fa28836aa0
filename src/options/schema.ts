import type { SchemaObject } from "ajv";
import { connectionOptions } from "./connection.ts";
import type { Command, Option, OptionType, Table } from "./table.ts";

/** Each type's schema, and how an error names it. */
export const types: Record<OptionType, { schema: SchemaObject; expected: string }> = {
  string: { schema: { type: "string" }, expected: "a string" },
  text: { schema: { type: "string" }, expected: "text" },
  path: { schema: { type: "string" }, expected: "a path" },
  boolean: { schema: { type: "boolean" }, expected: "true or false" },
  booleanOrAuto: {
    schema: { type: ["boolean", "string"], pattern: "^auto$" },
    expected: "true, false or auto",
  },
  integer: { schema: { type: "integer" }, expected: "a whole number" },
  duration: {
    schema: { type: "number", minimum: 0 },
    expected: "a duration: seconds, or a string such as 90s or 5m",
  },
  amount: {
    schema: { type: ["integer", "string"], minimum: 1, pattern: "^(100|[1-9][0-9]?)%$" },
    expected: "a count of 1 or more, or a percentage such as 25%",
  },
  version: {
    schema: { type: "string", pattern: "^v?\\d+\\.\\d+(\\.\\d+([-+][\\w.+-]+)?)?$" },
    expected: 'a version such as "1.34" or "v1.34.3" (in YAML, in quotes)',
  },
  selector: { schema: { type: "string" }, expected: "a label selector" },
  list: { schema: { type: "array", items: { type: "string" } }, expected: "a list of strings" },
  selectors: { schema: { type: "array", items: { type: "string" } }, expected: "a list of label selectors" },
  mapping: { schema: { type: "object" }, expected: "a mapping" },
  mappings: { schema: { type: "array", items: { type: "object" } }, expected: "a list of mappings" },
  pathOrMapping: { schema: { type: ["string", "object"] }, expected: "a path or a mapping" },
};

function schemaOfOption({ type, options, choices, minimum }: Option): SchemaObject {
  const { schema } = types[type];
  const detail = {
    ...(options && schemaOf(options)),
    ...(choices && { enum: choices }),
    ...(minimum !== undefined && { minimum }),
  };
  return schema.items ? { ...schema, items: { ...schema.items, ...detail } } : { ...schema, ...detail };
}

export function schemaOf(table: Table): SchemaObject {
  const options = Object.entries(table);
  return {
    type: "object",
    properties: Object.fromEntries(options.map(([name, option]) => [name, schemaOfOption(option)])),
    required: options.filter(([, option]) => option.required).map(([name]) => name),
    additionalProperties: false,
  };
}

export function allOptionsOf(command: Command): Table {
  return { ...command.options, ...connectionOptions };
}

/** No coercion: ajv would turn a null grace period into 0, and the version 1.30 into "1.3". */
export const ajvSettings = { allErrors: true, allowUnionTypes: true, messages: false } as const;
