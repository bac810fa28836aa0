import { dump } from "js-yaml";
import { exampleTasks } from "../../src/ansible/documentation.ts";
import { subcommands } from "../../src/cli/commands.ts";
import { dashed, flagsOf, type Flag } from "../../src/cli/flags.ts";
import type { Subcommand } from "../../src/cli/subcommand.ts";
import { connectionOptions } from "../../src/options/connection.ts";
import type { Command, Option, OptionType, Table } from "../../src/options/table.ts";
import { loadCommands, modulesAmong } from "./files.ts";
import { variableTable } from "./role.ts";

const typeNames: Partial<Record<OptionType, string>> = {
  text: "string",
  amount: "count or percent",
  selectors: "list of selectors",
  mappings: "list of mappings",
  pathOrMapping: "path or mapping",
};

const code = (text: unknown): string => `\`${typeof text === "string" ? text : JSON.stringify(text)}\``;
const codes = (texts: readonly string[], joint = ", "): string => texts.map(code).join(joint);
const prose = (text: string): string => text.replace(/[<*]/g, "\\$&");
const spelled = ({ names }: Flag): string => codes(names.map(dashed));

function table(heads: string[], rows: string[][]): string {
  const line = (cells: string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return rows.length === 0 ? "" : [heads, heads.map(() => "---"), ...rows].map(line).join("\n");
}

function meaningOf({ description, required, choices, aliases, env }: Option): string {
  const notes = [
    prose(description),
    required && "Required.",
    choices && `One of ${codes(choices)}.`,
    aliases && `Also ${codes(aliases)}.`,
    env && `Environment: ${code(env)}.`,
  ];
  return notes.filter(Boolean).join(" ");
}

function rowsOf(options: Table, flags: Flag[], parent: string[] = []): string[][] {
  return Object.entries(options).flatMap(([name, option]) => {
    const path = [...parent, name];
    const flag = flags.find((candidate) => candidate.path.join() === path.join());
    const fallback = option.default === undefined ? "" : code(option.default);
    return [
      [
        code(path.join(".")),
        flag ? spelled(flag) : "",
        typeNames[option.type] ?? option.type,
        fallback,
        meaningOf(option),
      ],
      ...rowsOf(option.options ?? {}, flags, path),
    ];
  });
}

const optionTable = (options: Table, flags: Flag[]): string =>
  table(["Option", "Flag", "Type", "Default", "Meaning"], rowsOf(options, flags));

const flagTable = (flags: Flag[]): string =>
  table(
    ["Flag", "Meaning"],
    flags.map((flag) => [spelled(flag), meaningOf(flag.option)]),
  );

function sectionOf(command: Command, isModule: boolean): string[] {
  const fronts = Object.entries(subcommands).filter(([, front]) => front.command.name === command.name);
  const flags = fronts.flatMap(([, front]) => flagsOf(front));
  const isOwn = ({ path }: Flag): boolean => fronts.some(([, { ownFlags = {} }]) => path.join() in ownFlags);
  const usageOf = ([name, { operands }]: [string, Subcommand]): string =>
    `slipway ${name}${operands ? ` ${operands.label}${operands.many ? "..." : ""}` : ""}`;
  const names = [...(isModule ? [`slipway.k8s.${command.name}`] : []), ...fronts.map(usageOf)];
  const lines = fronts.flatMap(([, { examples }]) =>
    examples.map(([line, why]) => `# ${why}\nslipway ${line}`),
  );
  const tasks = isModule ? exampleTasks(command).map((task) => dump([task], { lineWidth: 110 })) : [];
  return [
    `## ${isModule ? command.name : fronts[0]?.[0]}`,
    `${prose(command.summary)}: ${codes(names)}.`,
    ...command.description.map(prose),
    optionTable(
      command.options,
      flags.filter(({ group }) => group === "step"),
    ),
    [
      ...(command.oneOf ?? []).map((set) => `Give ${codes(set, " or ")}.`),
      ...(command.exclusive ?? []).map((set) => `${codes(set, " and ")} exclude each other.`),
    ].join(" "),
    flagTable(flags.filter(isOwn)),
    table(
      ["Result", "Type", "Meaning"],
      Object.entries(command.returns).map(([name, { type, description }]) => [
        code(name),
        type,
        prose(description),
      ]),
    ),
    tasks.length > 0 ? `\`\`\`yaml\n${tasks.join("\n")}\`\`\`` : "",
    lines.length > 0 ? `\`\`\`sh\n${lines.join("\n")}\n\`\`\`` : "",
  ];
}

/** The text of docs/reference.md. */
export async function reference(): Promise<string> {
  const commands = await loadCommands();
  const modules = modulesAmong(commands);
  const common = flagsOf(subcommands.cordon!);
  const blocks = [
    "<!-- Written by `npm run docs` from the option tables in src/options. -->",
    "# Reference",
    "A module, its command and its library function take the same options and give the same result: `changed`, " +
      "`failed`, `msg`, `findings`, `warnings`, and the keys listed with each. A duration is seconds, or a string " +
      "such as `90s` or `5m`. The exit status is 0 for done, 1 for failed or blocked, and 2 for bad input.",
    "## Role variables",
    variableTable(),
    ...modules.flatMap((command) => sectionOf(command, true)),
    ...commands
      .filter((command) => !modules.includes(command))
      .flatMap((command) => sectionOf(command, false)),
    "## Connection",
    "Whatever speaks to a cluster takes these. [Connecting](connecting.md) says how they combine.",
    optionTable(connectionOptions, common),
    "## Flags of every command",
    flagTable(common.filter(({ group }) => group === "front")),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
