import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadCommands, modulesAmong, root } from "../../scripts/packaging/files.ts";
import { subcommands } from "../../src/cli/commands.ts";
import { flagsOf } from "../../src/cli/flags.ts";
import { codes } from "../../src/core/findings/finding.ts";
import { knownVariables } from "../../src/options/role/variables.ts";
import * as library from "../../src/index.ts";
import { connectionOptions } from "../../src/options/connection.ts";
import type { Table } from "../../src/options/table.ts";
// People's playbooks and scripts use these names. Add those of a new release; remove one only with a step in the changelog.
import released from "./released.json" with { type: "json" };

/** Each option's path and aliases, with its choices (the roll's steps are such) and environment variable. */
function namesIn(table: Table, parent = ""): string[] {
  return Object.entries(table).flatMap(([name, { aliases = [], choices = [], env, options = {} }]) => [
    ...[name, ...aliases].map((one) => parent + one),
    ...choices.map((choice) => `${parent}${name}=${choice}`),
    ...(env ? [`$${env}`] : []),
    ...namesIn(options, `${parent}${name}.`),
  ]);
}

const requiredIn = (table: Table) => Object.keys(table).filter((name) => table[name]!.required);
const modules = modulesAmong(await loadCommands());
const typeExports = readFileSync(join(root, "src/index.ts"), "utf8").matchAll(/^export type \{([^}]*)\}/gm);

const offered: Record<string, readonly string[]> = {
  "connection arguments": namesIn(connectionOptions),
  "role variables": knownVariables,
  codes,
  exports: [...Object.keys(library), ...[...typeExports].flatMap(([, names]) => names!.match(/\w+/g) ?? [])],
  ...Object.fromEntries([
    ...modules.flatMap(({ name, options, returns }) => [
      [`arguments of ${name}`, namesIn(options)],
      [`result keys of ${name}`, Object.keys(returns)],
    ]),
    ...Object.entries(subcommands).map(([name, one]) => [
      `flags of ${name}`,
      flagsOf(one).flatMap(({ names }) => names),
    ]),
  ]),
};

test.for(Object.entries(released.names))("the released %s are all still there", ([group, names]) => {
  expect(offered).toHaveProperty([group]);
  expect(names.split(" ").filter((name) => !offered[group]!.includes(name))).toEqual([]);
});

test.for(Object.entries(released.required))("%s requires no argument that it did not", ([name, required]) => {
  const { options } = modules.find((module) => module.name === name)!;
  expect(requiredIn(options).filter((option) => !required.split(" ").includes(option))).toEqual([]);
});

test("the released playbook, role, recipes and permissions are where they were", () => {
  expect(released.files.filter((path) => !existsSync(join(root, path)))).toEqual([]);
});
