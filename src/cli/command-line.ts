import parser from "yargs-parser";
import { InputError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import { toBoolean } from "../options/normalise.ts";
import { subcommands } from "./commands.ts";
import { dashed, flagsOf } from "./flags.ts";
import { invocationOf, type Invocation } from "./invocation.ts";
import type { Subcommand } from "./subcommand.ts";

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

const configuration = {
  "boolean-negation": false,
  "camel-case-expansion": false,
  "dot-notation": false,
  // Values stay text, for the one reader that modules use too.
  "parse-numbers": false,
  "parse-positional-numbers": false,
};

function parseFor(subcommand: Subcommand, words: string[]): parser.Arguments {
  const flags = flagsOf(subcommand);
  const withValue = flags.filter(({ option }) => option.type !== "boolean");
  const { argv, error } = parser.detailed(words, {
    configuration,
    alias: Object.fromEntries(flags.map(({ names: [name, ...others] }) => [name, others])),
    boolean: [...SWITCHES],
    narg: Object.fromEntries(withValue.map(({ names }) => [names[0], 1])),
    __: (_text: string, name: string) => `${dashed(name)} needs a value`,
  } as parser.Options);
  if (error) throw new InputError(error.message);
  return argv;
}

/**
 * Gives nothing where it has printed help, the version or a completion instead. Only those load the rest of yargs,
 * which would add a tenth to a short drain.
 */
export async function readCommandLine(words: string[]): Promise<Invocation | undefined> {
  const help = (): Promise<typeof import("./help.ts")> => import("./help.ts");
  if (words[0] === "--get-yargs-completions") return void (await (await help()).printHelp(words));
  const spelt = respell(words[0] === "help" || words.length === 0 ? [...words.slice(1), "--help"] : words);
  // As with kubectl, flags may come before the command, so a switch must not take it for its value.
  const first = parser(spelt, { configuration, boolean: [...SWITCHES, "help"], alias: { help: "h" } });
  const [name, shell] = first._.map(String);
  if (first.help) await (await help()).printHelp([...(name ? [name] : []), "--help"]);
  else if (name === "version" || (name === undefined && first.version))
    await (await help()).printHelp(["--version"]);
  else if (name === "completion") (await help()).printCompletion(shell);
  else if (name === undefined) throw new InputError("no command was given; slipway --help lists them");
  else if (Object.hasOwn(subcommands, name))
    return invocationOf(subcommands[name]!, parseFor(subcommands[name]!, spelt));
  else {
    const hint = didYouMean(name, Object.keys(subcommands)) || "; slipway --help lists them";
    throw new InputError(`unknown command "${name}"${hint}`);
  }
  return undefined;
}
