import yargs, { type Argv } from "yargs";
import manifest from "../../package.json" with { type: "json" };
import { subcommands } from "./commands.ts";
import { flagsOf, type Flag } from "./flags.ts";
import type { Subcommand } from "./subcommand.ts";

const headings: Record<Flag["group"], string> = {
  step: "Options:",
  front: "Output:",
  connection: "Connection:",
};

function declare(parser: Argv, subcommand: Subcommand): void {
  for (const { names, group, option } of flagsOf(subcommand)) {
    const { type, description, choices } = option;
    const unit = type === "duration" ? " s" : "";
    parser.option(names[0], {
      alias: names.slice(1),
      group: headings[group],
      description,
      ...(type === "boolean" && { type }),
      ...(type === "string" && choices && { choices }),
      ...(option.default && { defaultDescription: `${String(option.default)}${unit}` }),
    });
  }
  for (const [line, purpose] of subcommand.examples) parser.example(`slipway ${line}`, purpose);
}

function usageOf(name: string, { operands }: Subcommand): string {
  return operands ? `${name} [${operands.label}${operands.many ? ".." : ""}]` : name;
}

/** Help, the version and shell completion. They load all of yargs, where a command needs only its parser. */
export async function assist(words: string[]): Promise<void> {
  const parser = yargs(words)
    .scriptName("slipway")
    .usage("Takes Kubernetes nodes through a rolling upgrade.\n\nUsage: slipway COMMAND [options]")
    .locale("en")
    .version(manifest.version)
    .alias("help", "h")
    .completion("completion", "Print a completion script for bash or zsh")
    .example("slipway plan --ignore-daemonsets", "Would a roll finish?")
    .example("slipway drain node1 --ignore-daemonsets", "Empty one node")
    .example("slipway drain --help", "A command's options")
    .epilogue("Exit status: 0 done, 1 failed or blocked, 2 bad input.")
    .wrap(Math.min(process.stdout.columns || 110, 110))
    .exitProcess(false);
  for (const [name, subcommand] of Object.entries(subcommands)) {
    const summary = subcommand.summary ?? subcommand.command.summary;
    parser.command(usageOf(name, subcommand), summary, (inner) => declare(inner, subcommand));
  }
  await parser.parseAsync();
}
