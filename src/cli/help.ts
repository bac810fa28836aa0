import yargs, { type Argv } from "yargs";
import manifest from "../../package.json" with { type: "json" };
import { InputError } from "../core/errors.ts";
import { subcommands } from "./commands.ts";
import { flagsOf, type Flag } from "./flags.ts";
import type { Subcommand } from "./subcommand.ts";

const HEADINGS: Record<Flag["group"], string> = {
  step: "Options:",
  front: "Output:",
  connection: "Connection:",
};

function declare(parser: Argv, subcommand: Subcommand): void {
  for (const { names, group, option } of flagsOf(subcommand)) {
    const { type, description, choices } = option;
    parser.option(names[0], {
      alias: names.slice(1),
      group: HEADINGS[group],
      description,
      ...(type === "boolean" && { type }),
      ...(type === "string" && choices && { choices }),
      ...(option.default && {
        defaultDescription: String(option.default) + (type === "duration" ? " s" : ""),
      }),
    });
  }
  for (const [line, purpose] of subcommand.examples) parser.example(`slipway ${line}`, purpose);
}

export function printCompletion(shell: unknown): void {
  if (shell !== undefined && shell !== "bash" && shell !== "zsh")
    throw new InputError(`completion is for bash or zsh, not "${String(shell)}"`);
  // yargs takes the shell from the environment alone.
  if (shell) Object.assign(process.env, { SHELL: shell, ZSH_NAME: "" });
  yargs().scriptName("slipway").showCompletionScript();
}

/** Prints the help, the version or the completions that these words ask for. */
export async function printHelp(words: string[]): Promise<void> {
  const parser = yargs()
    .scriptName("slipway")
    .usage("Takes Kubernetes nodes through a rolling upgrade.\n\nUsage: slipway COMMAND [options]")
    .locale("en")
    .parserConfiguration({ "boolean-negation": false, "camel-case-expansion": false })
    .alias("help", "h")
    .version(manifest.version)
    .completion("__complete", false)
    .example("slipway plan --ignore-daemonsets", "Would a roll finish?")
    .example("slipway drain node1 --ignore-daemonsets", "Empty one node")
    .example("slipway drain --help", "A command's options")
    .epilogue("Exit status: 0 done, 1 failed or blocked, 2 bad input.")
    .wrap(Math.min(process.stdout.columns || 110, 110))
    .exitProcess(false);
  for (const [name, subcommand] of Object.entries(subcommands)) {
    const { operands, summary = subcommand.command.summary } = subcommand;
    parser.command(
      operands ? `${name} [${operands.label}${operands.many ? ".." : ""}]` : name,
      summary,
      (inner) => declare(inner.version(false), subcommand),
    );
  }
  await parser.command("completion [SHELL]", "Print a completion script for bash or zsh").parseAsync(words);
}
