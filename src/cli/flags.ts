import { connectionOptions } from "../options/connection.ts";
import type { Option, Table } from "../options/table.ts";
import type { Subcommand } from "./subcommand.ts";

export interface Flag {
  /** The first is the one that help and errors use. */
  names: [string, ...string[]];
  /** Where its value goes: in the step's arguments, or to the front itself. */
  path: string[];
  group: "step" | "front" | "connection";
  option: Option;
}

export function dashed(name: string): string {
  return name.length === 1 ? `-${name}` : `--${name}`;
}

const frontOptions = {
  dry_run: {
    type: "boolean",
    flags: ["dry-run", "check"],
    description: "Store nothing, and report what would happen.",
  },
  diff: { type: "boolean", description: "Show what changed, or would." },
  output: {
    type: "string",
    flags: ["output", "o"],
    choices: ["text", "json"],
    description: "The form of the result.",
  },
  quiet: { type: "boolean", flags: ["quiet", "q"], description: "Show no progress." },
  v: {
    type: "integer",
    description: "As in kubectl: from level 6, print a line for each request on standard error.",
  },
} as const satisfies Table;

const kubectlOptions = {
  insecure_skip_tls_verify: { type: "boolean", description: "The same as --validate-certs=false." },
} as const satisfies Table;

function flagsIn(table: Table, group: Flag["group"], parent: string[] = []): Flag[] {
  return Object.entries(table).flatMap(([name, option]): Flag[] => {
    const [first, ...others] = option.flags ?? [name.replaceAll("_", "-")];
    const path = [...parent, name];
    if (!first) return [];
    if (option.type === "mapping" && option.options) return flagsIn(option.options, group, path);
    return [{ names: [first, ...others], path, group, option }];
  });
}

const frontFlags = flagsIn(frontOptions, "front");
const connectionFlags = flagsIn({ ...connectionOptions, ...kubectlOptions }, "connection");

export function flagsOf({ command, preset = {}, only, local, ownFlags = {}, operands }: Subcommand): Flag[] {
  const offered = ({ path: [name = ""] }: Flag): boolean =>
    !(name in preset) && name !== operands?.one && (only?.includes(name) ?? true);
  const own = Object.entries(ownFlags).map(([name, description]) => [name, { type: "path", description }]);
  return [
    ...flagsIn(command.options, "step").filter(offered),
    ...flagsIn(Object.fromEntries(own) as Table, "front"),
    ...frontFlags,
    ...(local ? [] : connectionFlags),
  ];
}
