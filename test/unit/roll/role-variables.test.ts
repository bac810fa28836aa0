import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { finding, respelt } from "../../../src/core/findings/finding.ts";
import { checkVariables, roleVariables } from "../../../src/core/roll/variables.ts";
import { inRole } from "../../../src/steps/roll/args.ts";

function variablesIn(ending: string, ...folders: string[]): string[] {
  const texts = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(ending))
      .map((file) => readFileSync(`${folder}/${file}`, "utf8")),
  );
  return [...new Set(texts.join("\n").match(/(?<=\bslipway_)[a-z]\w*/g))].sort();
}

test("the known variables are those that the YAML uses, and that the manual describes", () => {
  expect(variablesIn(".yml", "roles", "playbooks")).toEqual(roleVariables);
  expect(variablesIn(".md", "docs")).toEqual(roleVariables);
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

test("a name like none of the role's only warns", () => {
  expect(checkVariables(["slipway_drain", "slipway_surge", "slipway_kubeconfig_folder"])).toMatchObject([
    { severity: "warning", object: { name: "slipway_surge" } },
    { severity: "warning", object: { name: "slipway_kubeconfig_folder" } },
  ]);
});

test.each([
  ["set force to remove it", "set slipway_drain.delete_options.force to remove it"],
  ["set surge: true, or scale it", "set slipway_drain.surge: true, or scale it"],
  ["leave it out with pod_selectors", "leave it out with slipway_drain.pod_selectors"],
  ["set slipway_node_name, or read /var/pod_selectors", "set slipway_node_name, or read /var/pod_selectors"],
])("the role words the remedy %j for its own variables", (remedy, worded) => {
  const found = finding("error", "UnmanagedPod", { kind: "Pod", name: "a" }, "", remedy);
  expect(respelt([found], inRole)[0]!.remedy).toBe(worded);
});
