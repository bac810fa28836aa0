import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { roleFiles } from "../../../scripts/packaging/role.ts";
import { checkVariables } from "../../../src/options/role/check-variables.ts";
import { knownVariables } from "../../../src/options/role/variables.ts";

function variablesIn(ending: string, ...folders: string[]): string[] {
  const texts = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(ending) && !/^node_upgrade.(meta|defaults)/.test(file))
      .map((file) => readFileSync(`${folder}/${file}`, "utf8")),
  );
  return [...new Set(texts.join("\n").match(/(?<=\bslipway_)[a-z]\w*/g))].sort();
}

/** The plugins list them without their prefix. */
const readByPlugins = ["plugin_utils/variables.py", "action/check_host.py"].flatMap((file) =>
  /^(?:SHARED|OWN) = "+([^"]+)/m.exec(readFileSync(`plugins/${file}`, "utf8"))![1].split(/\s+/),
);

test("the known variables are those that the role reads, and that the manual describes", () => {
  const used = new Set([...variablesIn(".yml", "roles", "playbooks"), ...readByPlugins]);
  expect([...used].sort()).toEqual(knownVariables);
  expect(variablesIn(".md", "docs")).toEqual(knownVariables);
});

test('the defaults, the argument specs and the table of variables are what "npm run docs" writes', async () => {
  for (const [path, text] of Object.entries(await roleFiles())) expect(readFileSync(path, "utf8")).toBe(text);
});

test.each([
  ["slipway_target_verison", "slipway_target_version"],
  ["slipway_maxunavailable", "slipway_max_unavailable"],
  ["slipway_take_over", "slipway_takeover"],
  ["slipway_host", "slipway_hosts"],
])("%s is refused", (given, meant) =>
  expect(() => checkVariables([given])).toThrow(`did you mean ${meant}?`),
);

test("a dotted name, which Ansible does not nest, is refused with the form that works", () =>
  expect(() => checkVariables(["slipway_drain.delete_options.force"])).toThrow(
    `-e '{"slipway_drain": {"delete_options": {"force": VALUE}}}'`,
  ));

test.each(["slipway_dry_run", "slipway_surge", "slipway_my_own_thing"])(
  "%s, which is like none of the role's, is refused",
  (name) =>
    expect(() => checkVariables(["slipway_drain", name])).toThrow(`unknown variable ${name}; use --check`),
);
