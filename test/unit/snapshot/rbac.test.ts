import { loadAll } from "js-yaml";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { groupOf, resources } from "../../../src/core/kube/objects.ts";
import { customResources } from "../../../src/core/snapshot/custom.ts";
import { planKinds } from "../../../src/core/snapshot/shrink.ts";
import type { Manifest } from "../../sandbox/api.ts";

const rulesOf = (name: string): Manifest[] =>
  (loadAll(readFileSync(`rbac/${name}.yaml`, "utf8"))[0] as Manifest).rules;
const grantsOf = (name: string): string[] =>
  rulesOf(name).flatMap(({ apiGroups = [], resources, verbs, resourceNames }) =>
    resourceNames
      ? []
      : apiGroups.flatMap((group: string) =>
          resources.flatMap((plural: string) => verbs.map((verb: string) => `${verb} ${plural}.${group}`)),
        ),
  );

test("rbac/plan.yaml lists every kind that a plan reads, reads no Secret, and writes nothing", () => {
  const needed = [
    ...planKinds.map((kind) => `list ${resources[kind].plural}.${groupOf(resources[kind].apiVersion)}`),
    ...Object.values(customResources).map(({ plural, group }) => `list ${plural}.${group}`),
  ];
  const granted = grantsOf("plan");
  expect(needed.filter((one) => !granted.includes(one))).toEqual([]);
  expect(granted.filter((one) => !/^(get|list|watch) /.test(one) || / (secrets|\*)\./.test(one))).toEqual([]);
});

test("rbac/roll.yaml has every rule of rbac/plan.yaml", () =>
  expect(rulesOf("roll")).toEqual(expect.arrayContaining(rulesOf("plan"))));
