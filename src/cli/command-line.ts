import yargs, { type Argv } from "yargs";
import manifest from "../../package.json" with { type: "json" };
import { InputError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import { toBoolean } from "../options/normalise.ts";
import { subcommands } from "./commands.ts";
import { dashed, flagsOf, type Flag } from "./flags.ts";
import { invocationOf, type Invocation } from "./invocation.ts";
import type { Subcommand } from "./subcommand.ts";

const HEADINGS: Record<Flag["group"], string> = {
  step: "Options:",
  front: "Output:",
  connection: "Connection:",
};

const KUBECTL_DRY_RUN = new Map(Object.entries({ client: true, server: true, none: false }));

const SWITCHES = new Set(
  Object.values(subcommands)
    .flatMap(flagsOf)
    .flatMap(({ names, option }) => (option.type === "boolean" ? names : [])),
);

/** The spellings that yargs would misread: it takes --force=yes and --dry-run=server for false, and -ojson for five flags. */
function respell(words: string[]): string[] {
  const rest = [...words];
  const spelt: string[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const next = rest[0] ?? "";
    const isValue = /^(true|false)$/i.test(next) || (word === "--dry-run" && KUBECTL_DRY_RUN.has(next));
    if (isValue && word.startsWith("--") && SWITCHES.has(word.slice(2))) word += `=${rest.shift()}`;
    word = word.replace(/^(-[a-z])=?(?=.)/, "$1=");
    const [, name = "", value = ""] = /^--?([^=]+)=(.*)$/s.exec(word) ?? [];
    if (SWITCHES.has(name)) {
      const isOn = toBoolean(name === "dry-run" ? (KUBECTL_DRY_RUN.get(value) ?? value) : value);
      if (typeof isOn !== "boolean")
        throw new InputError(`${dashed(name)} must be true or false, not "${value}"`);
      word = `--${name}=${isOn}`;
    } else if (word.startsWith("--no-") && SWITCHES.has(word.slice(5))) word = `--${word.slice(5)}=false`;
    spelt.push(word);
  }
  return spelt;
}

/** yargs lays out a command's help each time that it runs one, which is slow unless the flags are hidden. */
function declare(parser: Argv, subcommand: Subcommand, hidden: boolean): void {
  for (const { names, group, option } of flagsOf(subcommand)) {
    const { type, description, choices } = option;
    parser.option(names[0], {
      alias: names.slice(1),
      group: HEADINGS[group],
      description,
      hidden,
      ...(type === "boolean" ? { type } : { requiresArg: true }),
      ...(type === "string" && choices && { choices }),
      ...(option.default && {
        defaultDescription: String(option.default) + (type === "duration" ? " s" : ""),
      }),
    });
  }
  if (!hidden) for (const [line, purpose] of subcommand.examples) parser.example(`slipway ${line}`, purpose);
}

function printCompletion(shell: unknown): void {
  if (shell !== undefined && shell !== "bash" && shell !== "zsh")
    throw new InputError(`completion is for bash or zsh, not "${String(shell)}"`);
  // yargs takes the shell from the environment alone.
  if (shell) Object.assign(process.env, { SHELL: shell, ZSH_NAME: "" });
  yargs().scriptName("slipway").showCompletionScript();
}

/** Gives nothing where it has printed help, the version or a completion instead. */
export async function readCommandLine(words: string[]): Promise<Invocation | undefined> {
  const asked = words[0] === "help" ? [...words.slice(1), "--help"] : words;
  const showsFlags = asked.some((word) => ["--help", "-h", "--get-yargs-completions"].includes(word));
  let invocation: Invocation | undefined;
  const parser = yargs()
    .scriptName("slipway")
    .usage("Takes Kubernetes nodes through a rolling upgrade.\n\nUsage: slipway COMMAND [options]")
    .locale("en")
    .updateStrings({
      "Not enough arguments following: %s": "--%s needs a value",
      "Invalid values:": "",
      "Argument: %s, Given: %s, Choices: %s": "--%s cannot be %s: give one of %s",
    })
    .parserConfiguration({
      "boolean-negation": false,
      "camel-case-expansion": false,
      "dot-notation": false,
      // Values stay text, for the one reader that modules use too.
      "parse-numbers": false,
      "parse-positional-numbers": false,
    })
    // yargs' own help would also answer to a node that is named "help".
    .help(false)
    .option("help", { type: "boolean", alias: "h", description: "Show help" })
    .version(manifest.version)
    .completion("__complete", false)
    .example("slipway plan --ignore-daemonsets", "Would a roll finish?")
    .example("slipway drain node1 --ignore-daemonsets", "Empty one node")
    .example("slipway drain --help", "A command's options")
    .epilogue("Exit status: 0 done, 1 failed or blocked, 2 bad input.")
    .wrap(Math.min(process.stdout.columns || 110, 110))
    .exitProcess(false)
    .fail((message) => {
      throw new InputError(message.trim());
    });
  // As with kubectl, flags may come before the command, so a switch must not take it for its value.
  for (const name of SWITCHES)
    if (asked.includes(dashed(name))) parser.option(name, { type: "boolean", hidden: true, global: false });

  const named = Object.entries(subcommands).filter(([name]) => asked.includes(name));
  for (const [name, subcommand] of showsFlags || named.length === 0 ? Object.entries(subcommands) : named) {
    const { operands, summary = subcommand.command.summary } = subcommand;
    parser.command(
      operands ? `${name} [${operands.label}${operands.many ? ".." : ""}]` : name,
      summary,
      (inner) => declare(inner.version(false), subcommand, !showsFlags),
      (parsed) => {
        if (parsed.help) parser.showHelp("log");
        else invocation = invocationOf(subcommand, parsed);
      },
    );
  }
  parser.command("completion [SHELL]", "Print a completion script for bash or zsh", {}, ({ help, SHELL }) =>
    help ? void parser.showHelp("log") : printCompletion(SHELL),
  );

  const parsed = await parser.parseAsync(respell(asked));
  const [name] = parsed._.map(String);
  if (name === "completion" || Object.hasOwn(subcommands, name ?? "")) return invocation;
  if (words[0] === "--get-yargs-completions" || parsed.version) return undefined;
  if (parsed.help || words.length === 0) return void parser.showHelp("log");
  if (name === undefined) throw new InputError("no command was given; slipway --help lists them");
  const hint = didYouMean(name, Object.keys(subcommands)) || "; slipway --help lists them";
  throw new InputError(`unknown command "${name}"${hint}`);
}
