import { allOptionsOf } from "../options/schema.ts";
import type { Command, Mapping, Option, OptionType, Table } from "../options/table.ts";

const ansibleTypes: Record<OptionType, Mapping> = {
  string: { type: "str" },
  text: { type: "str" },
  path: { type: "path" },
  boolean: { type: "bool" },
  booleanOrAuto: { type: "raw" },
  integer: { type: "int" },
  duration: { type: "raw" },
  amount: { type: "raw" },
  version: { type: "str" },
  selector: { type: "str" },
  list: { type: "list", elements: "str" },
  selectors: { type: "list", elements: "str" },
  mapping: { type: "dict" },
  mappings: { type: "list", elements: "dict" },
  pathOrMapping: { type: "raw" },
};

function describeOption(option: Option): Mapping {
  const { type, description, env, options, required, choices, aliases } = option;
  const notes = [
    description,
    type === "duration" && "Seconds, or a string such as 90s or 5m.",
    env && `Also read from the environment variable ${env}.`,
  ];
  const fields = {
    required,
    default: option.default,
    choices,
    aliases,
    suboptions: options && describe(options),
  };
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return { description: notes.filter(Boolean), ...ansibleTypes[type], ...Object.fromEntries(given) };
}

function describe(table: Table): Mapping {
  return Object.fromEntries(Object.entries(table).map(([name, option]) => [name, describeOption(option)]));
}

export function exampleTasks({ name, examples }: Command): Mapping[] {
  return Object.entries(examples).map(([title, args]) => ({
    name: title,
    [`slipway.k8s.${name}`]: args,
    delegate_to: "localhost",
  }));
}

/** A module's page for ansible-doc. `toYaml` writes the examples. */
export function documentationOf(command: Command, toYaml: (value: unknown) => string): Mapping {
  const returns = {
    findings: {
      type: "list",
      description: "Each obstacle or remark, with its code, severity, object, message and remedy.",
    },
    ...command.returns,
  };
  return {
    DOCUMENTATION: {
      module: command.name,
      short_description: command.summary,
      description: command.description,
      author: "The slipway maintainers",
      requirements: ["Node.js 20 or later, on the PATH of the host that runs the task"],
      attributes: {
        check_mode: { support: "full", description: "Stores nothing, and reports what would happen." },
        diff_mode: { support: "full", description: "Shows what changed, or would." },
      },
      options: describe(allOptionsOf(command)),
    },
    EXAMPLES: exampleTasks(command)
      .map((task) => toYaml([task]))
      .join("\n"),
    RETURN: Object.fromEntries(
      Object.entries(returns).map(([name, value]) => [
        name,
        { ...value, returned: "unless the input is refused" },
      ]),
    ),
  };
}
