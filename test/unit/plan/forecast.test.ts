import { expect, test } from "vitest";
import type { Manifest } from "../../sandbox/api.ts";
import { app, HOST, nodes, planOf, type AppSketch } from "./sketch.ts";

/** A workload whose pods took these seconds, in turn, to get ready. */
function paced(name: string, homes: string[], seconds: number[], sketch: AppSketch = {}): Manifest[] {
  const startTime = "2025-05-01T00:00:00Z";
  return app(name, homes, sketch).map((one, index) => {
    if (one.kind !== "Pod") return one;
    const ready = new Date(Date.parse(startTime) + 1000 * seconds[index % seconds.length]!);
    const conditions = [{ type: "Ready", status: "True", lastTransitionTime: ready.toISOString() }];
    return { ...one, status: { ...one.status, startTime, conditions } };
  });
}

const times = (amount: number, home: string) => Array<string>(amount).fill(home);
const FREE = { rolls: 1, nodeSeconds: { n1: 0 }, waveSeconds: 0 };
const stops = (seconds: number) => ({ "Deployment shop/web": seconds, "StatefulSet shop/web": seconds });
const ONE = { budget: { maxUnavailable: 1 } };
const ALL = { budget: { maxUnavailable: 4 } };
const pinned = { nodeSelector: { [HOST]: "n1" } };

test.for([
  ["without a budget, the last waits for the others", {}, 120],
  ["a budget of one makes a chain", ONE, 240],
  ["a budget of two halves it", { budget: { maxUnavailable: 2 } }, 120],
  ["a StatefulSet's pod starts once the old one has gone", { ...ONE, kind: "StatefulSet" }, 280],
  ["one without a budget does the same", { kind: "StatefulSet" }, 280],
  ["an ordered one starts its pods in turn", { kind: "StatefulSet", ...ALL }, 250],
  [
    "a parallel one does not",
    { kind: "StatefulSet", ...ALL, owner: { podManagementPolicy: "Parallel" } },
    70,
  ],
  ["pods held to their node start after its tasks", { spec: pinned }, 70],
] as [string, AppSketch, number][])(
  "four pods that start in 60 s and stop in 10: %s",
  ([, sketch, seconds]) => {
    const { estimate } = planOf([nodes(2), paced("web", times(4, "n1"), [60], sketch)], {
      nodes: ["n1"],
      timings: { ...FREE, stopSeconds: stops(10) },
    });
    expect(estimate.seconds).toBeGreaterThanOrEqual(seconds);
    expect(estimate.seconds).toBeLessThanOrEqual(seconds + 1);
  },
);

test("a wave takes as long as its slowest node, its own steps and the soak", () => {
  const timings = { rolls: 2, nodeSeconds: { n1: 100, n2: 300, gone: 200 }, waveSeconds: 5 };
  const { waves, estimate } = planOf(nodes(4), { max_unavailable: 2, timings, soak: 60 });
  expect(waves).toEqual([["n1"], ["n2", "n3"], ["n4"]]);
  expect(estimate).toMatchObject({ waves: [165, 365, 265], seconds: 795 });
  const whole = planOf(nodes(4), { max_unavailable: 2, timings: { ...timings, runSeconds: 30 }, soak: 60 });
  expect(whole.estimate).toMatchObject({ waves: estimate.waves, seconds: 795 + 30 + 2 });
  expect(estimate.basis).toContain("3 min 20 s a node in 2 earlier rolls");
});

test("tasks run while pods start on nodes still to do, and wait for those on upgraded nodes", () => {
  const timings = { ...FREE, nodeSeconds: { n1: 100 }, stopSeconds: stops(0) };
  const { estimate } = planOf([nodes(2), paced("web", ["n1"], [60])], { timings });
  expect(estimate.waves.map(Math.floor)).toEqual([100, 160]);
});

test("a pod that was ready again long after its start does not count as slow", () => {
  const secondsWith = (starts: number[]) =>
    planOf([nodes(2), paced("web", times(3, "n1"), starts)], { nodes: ["n1"], timings: FREE }).estimate
      .seconds;
  expect([secondsWith([20, 20, 900]), secondsWith([20, 86_400, 86_400])]).toEqual([40, 40]);
});

test("the basis says what is assumed and what is left out", () => {
  const slowToStop = { spec: { terminationGracePeriodSeconds: 300 } };
  const cluster = [nodes(2), paced("web", ["n1"], [20], slowToStop), app("new", ["n1"])];
  const { basis } = planOf(cluster, { nodes: ["n1"] }).estimate;
  expect(basis).toContain("1 workload shows no start time, so 20 s is assumed");
  expect(basis).toContain("its whole grace period, the roll takes 5 min 2 s");
  expect(basis).toContain("leaves out your tasks and the reboot");
});

test("other pods go with the last turn of a budget", () => {
  const cluster = [nodes(2), paced("web", times(3, "n1"), [60], ONE), paced("api", ["n1"], [100])];
  const timings = { ...FREE, stopSeconds: { ...stops(0), "Deployment shop/api": 0 } };
  expect(planOf(cluster, { nodes: ["n1"], timings }).estimate.seconds).toBeCloseTo(2 * 60 + 100, -1);
});

test("but not with that of an operator's pods, which the drain does not put first", () => {
  const ownerReferences = [{ apiVersion: "longhorn.io/v1beta2", kind: "Web", name: "web", controller: true }];
  const web = paced("web", times(3, "n1"), [60], { ...ONE, metadata: { ownerReferences } });
  const timings = { ...FREE, stopSeconds: { "Web shop/web": 0, "Deployment shop/api": 0 } };
  const { estimate } = planOf([nodes(2), web, paced("api", ["n1"], [100])], { nodes: ["n1"], timings });
  expect(estimate.seconds).toBeCloseTo(3 * 60, -1);
});

test("a drain that would outlast its timeout is a warning, which gives a timeout that does", () => {
  const cluster = [nodes(2), paced("web", times(30, "n1"), [60], ONE)];
  const slowOf = (args: Manifest) =>
    planOf(cluster, args).findings.filter(({ code }) => code === "DrainTooSlow");
  expect(planOf(cluster).feasible).toBe(true);
  expect(slowOf({ timeout: "10m" })).toMatchObject([
    {
      severity: "warning",
      node: "n1",
      workload: { name: "web" },
      message: expect.stringMatching(/about 29 min .* timeout is 10 min: .* 30 pods go 1 at a time/),
      remedy: expect.stringContaining("set timeout: 44m"),
    },
  ]);
  expect(slowOf({ timeout: "10m", delete_options: { terminate_grace_period: 5 } })).toHaveLength(1);
  const sluggish = planOf([nodes(2), paced("web", times(2, "n1"), [900], ONE)]).findings;
  expect(sluggish).toMatchObject([
    { message: expect.stringContaining("stops after 10 min without progress") },
  ]);
  expect([...slowOf({}), ...slowOf({ timeout: "44m" }), ...slowOf({ timeout: 0 })]).toEqual([]);
});

test("steering spares the pods a second eviction, and so the roll its time", () => {
  const homes = nodes(3).flatMap(({ metadata }) => times(4, metadata.name));
  const secondsWith = (prefer_upgraded: boolean) =>
    planOf([nodes(8), paced("web", homes, [60], ONE)], { prefer_upgraded, timeout: 0 }).estimate.seconds;
  expect(Math.floor(secondsWith(true) / 60)).toBe(12 + 4);
  expect(secondsWith(false)).toBeGreaterThan(secondsWith(true) + 60);
});
