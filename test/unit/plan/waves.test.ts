import fc from "fast-check";
import { expect, test } from "vitest";
import { buildModel } from "../../../src/core/plan/model.ts";
import { poolsOf } from "../../../src/core/plan/pools.ts";
import { RollSimulation } from "../../../src/core/plan/simulate/roll-simulation.ts";
import { waveRulesOf } from "../../../src/core/plan/simulate/wave-rules.ts";
import { command } from "../../../src/options/commands/upgrade-plan.ts";
import { podPolicyOf } from "../../../src/options/drain-options.ts";
import { parseArguments } from "../../../src/options/parse.ts";
import { app, CONTROL_PLANE, HOST, node, nodes, peers, planOf, stateOf } from "./sketch.ts";

const names = (amount: number) => nodes(amount).map(({ metadata }) => metadata.name);
const sizes = (waves: string[][]) => waves.map((wave) => wave.length);

test("control-plane nodes go first and singly, then a canary, then zone by zone", () => {
  const workers = names(10).map((name, index) => node(name, { zone: index % 2 ? "b" : "a" }));
  const { waves } = planOf([workers, node("x2", CONTROL_PLANE), node("x1", CONTROL_PLANE)], {
    max_unavailable: 3,
  });
  expect(waves.map((wave) => wave.join(" "))).toEqual([
    "x1",
    "x2",
    "n1",
    "n3 n5 n7",
    "n9",
    "n2 n4 n6",
    "n8 n10",
  ]);
});

test.for([
  ["25%", 2],
  ["1%", 1],
  ["100%", 10],
  [4, 4],
] as const)("max_unavailable %s of ten nodes is %d", ([given, most]) => {
  const { maxUnavailable, waves } = planOf(nodes(10), { max_unavailable: given });
  expect([maxUnavailable, Math.max(...sizes(waves))]).toEqual([most, Math.min(most, 9)]);
});

test("no wave takes all replicas of a workload", () => {
  const { waves, downtime } = planOf([nodes(5), app("web", ["n2", "n3"])], { max_unavailable: 2 });
  expect(waves).toEqual([["n1"], ["n2", "n4"], ["n3", "n5"]]);
  expect(downtime).toEqual([]);
});

test("a wave is only as wide as the rest of the cluster has room for", () => {
  const plan = planOf([nodes(8), app("big", names(6), { cpu: 3 })], { max_unavailable: 4 });
  expect(plan.said).toEqual([]);
  expect(Math.max(...sizes(plan.waves))).toBe(2);
});

test.for([
  [1, [1, 1, 1, 1, 1, 1, 1]],
  [2, [1, 2, 2, 2]],
  [3, [1, 3, 3]],
] as const)("pods that cannot move stay within a budget of %d", ([maxUnavailable, expected]) => {
  const everywhere = app("db", names(7), {
    spec: peers("podAntiAffinity", "db", HOST),
    budget: { maxUnavailable },
  });
  const plan = planOf([nodes(7), everywhere], { max_unavailable: 3 });
  expect(plan.feasible).toBe(true);
  expect(sizes(plan.waves)).toEqual(expected);
});

test("pods that can move share a wave under a budget of one", () => {
  const { waves } = planOf([nodes(9), app("web", names(9), { budget: { maxUnavailable: 1 } })], {
    max_unavailable: 4,
  });
  expect(sizes(waves)).toEqual([1, 4, 4]);
});

test("any plan has each node once, keeps waves within a zone and the limit, and ignores the order of objects", () => {
  const home = fc.constantFrom(...names(8));
  const workload = fc.record({
    homes: fc.array(home, { minLength: 1, maxLength: 4 }),
    cpu: fc.constantFrom(0.1, 1, 2),
    down: fc.nat(2),
  });
  const zones = fc.array(fc.constantFrom("a", "b"), { minLength: 8, maxLength: 8 });
  fc.assert(
    fc.property(
      zones,
      fc.array(workload, { maxLength: 6 }),
      fc.integer({ min: 1, max: 5 }),
      (zones, workloads, most) => {
        const zoneOf = new Map(names(8).map((name, index) => [name, zones[index]!]));
        const cluster = [
          ...[...zoneOf].map(([name, zone]) => node(name, { zone })),
          ...workloads.flatMap(({ homes, cpu, down }, index) =>
            app(`app${index}`, homes, { cpu, budget: { maxUnavailable: down } }),
          ),
        ];
        const plan = planOf(cluster, { max_unavailable: most });
        expect(plan.waves.flat().sort()).toEqual(names(8));
        for (const wave of plan.waves) {
          expect(wave.length).toBeLessThanOrEqual(most);
          expect(new Set(wave.map((name) => zoneOf.get(name))).size).toBe(1);
        }
        expect(planOf(cluster.toReversed(), { max_unavailable: most })).toEqual(plan);
      },
    ),
    { seed: 1, numRuns: 30 },
  );
});

test("a wave that is narrowed keeps the node whose turn it is, in any order of the nodes", () => {
  const state = stateOf([nodes(8), app("big", names(6), { cpu: 3 })]);
  const policy = podPolicyOf(parseArguments(command, {}, {}));
  const model = buildModel(state, { rolled: new Set(names(8)), inProgress: new Set(), policy, now: 0 });
  const rules = waveRulesOf(state, model, { pools: poolsOf(state.nodes, { max_unavailable: 4 }) });
  fc.assert(
    fc.property(fc.shuffledSubarray([...names(8).keys()], { minLength: 8 }), (order) => {
      const wave = new RollSimulation(model, rules, order, 3).widest(order[0]!, new Set(order), 4, "");
      expect(wave).toContain(order[0]);
      expect(wave!.length).toBeLessThan(4);
    }),
    { seed: 1, numRuns: 30 },
  );
});
