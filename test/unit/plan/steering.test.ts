import { expect, test } from "vitest";
import { buildModel } from "../../../src/core/plan/model.ts";
import { STEERING_TAINT, steeringPatch, wouldPile } from "../../../src/core/plan/scheduler/steering.ts";
import { World } from "../../../src/core/plan/simulate/world.ts";
import { command } from "../../../src/options/commands/upgrade-plan.ts";
import { podPolicyOf } from "../../../src/options/drain-options.ts";
import { parseArguments } from "../../../src/options/parse.ts";
import { app, node, nodes, stateOf, type AppSketch } from "./sketch.ts";

test.for([
  [["canary", "a"], true],
  [["a", "b"], true],
  [["canary", "a", "later"], false],
  [["a", "a"], false],
  [["a"], false],
] as [string[], boolean][])("draining a and b into the canary piles up pods on %j: %s", ([homes, piles]) => {
  expect(wouldPile(homes, new Set(["a", "b"]), "canary", (node) => node)).toBe(piles);
});

test.for([
  [["a1", "b1"], true],
  [["b1", "c1"], false],
  [["a1", "b1", "b2"], false],
  [["a1", "a2"], false],
] as [string[], boolean][])("draining b1 into zone a gathers pods on %j there: %s", ([homes, piles]) => {
  expect(wouldPile(homes, new Set(["b1"]), "a", (node) => node[0])).toBe(piles);
});

const theirs = { key: "theirs", effect: "NoExecute", timeAdded: "2025-01-01T00:00:00Z" };

test.for([
  [[theirs], true, [theirs, STEERING_TAINT]],
  [[STEERING_TAINT, theirs], false, [theirs]],
  [[STEERING_TAINT, theirs], true, undefined],
  [undefined, false, undefined],
] as const)("the patch changes our taint alone, and only where needed (%#)", ([taints, wanted, after]) => {
  expect(steeringPatch(node("n1", { spec: { taints } }) as never, wanted)).toEqual(
    after && { spec: { taints: after } },
  );
});

const everything = { spec: { tolerations: [{ operator: "Exists" }] } };

test.for([
  ["goes to the upgraded node, though another is emptier", ["n2", "n3"], {}, "n1"],
  ["keeps away from it where its other replica is there", ["n2", "n1"], {}, "n4"],
  ["goes to the emptiest node if it tolerates the taint", ["n2", "n3"], everything, "n4"],
] as [string, string[], AppSketch, string][])("in the plan, n2's pod %s", ([, homes, sketch, expected]) => {
  const state = stateOf([nodes(4), app("web", homes, sketch), app("other", ["n1", "n3"], { cpu: 1 })]);
  const policy = podPolicyOf(parseArguments(command, {}, {}));
  const model = buildModel(state, {
    rolled: new Set(["n2", "n3", "n4"]),
    inProgress: new Set(),
    policy,
    now: 0,
  });
  const world = new World(model, 0);
  world.steer([1], new Set([1, 2, 3]));
  world.layout.closed.add(1);
  const place = world.scheduler.choose(world.layout.residents[1]![0]!);
  expect(model.fleet.nodes[place!]!.metadata.name).toBe(expected);
});
