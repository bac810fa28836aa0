import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { accepting, finding, spelledFor } from "../../../src/core/findings/finding.ts";
import { matchesPattern } from "../../../src/core/findings/pattern.ts";
import type { Remedy } from "../../../src/core/findings/remedy.ts";
import { verdictOf } from "../../../src/core/plan/plan.ts";
import { inFlags, inRole } from "../../../src/options/spelling.ts";
import { app, node, nodes, planOf } from "../plan/sketch.ts";

test.for<[Remedy, string, string, string]>([
  [[{ set: "surge", to: true }, "!"], "set surge: true!", "pass --surge!", "set slipway_drain.surge: true!"],
  [
    [{ set: "force", to: true }],
    "set force: true",
    "pass --force",
    "set slipway_drain.delete_options.force: true",
  ],
  [[{ set: "timeout", to: "20m" }], "set timeout: 20m", "pass --timeout 20m", "set slipway_timeout: 20m"],
  [[{ option: "drain.timeout" }], "timeout", "--timeout", "slipway_drain.timeout"],
  [[{ add: "accept", item: "a/*" }], "add a/* to accept", "pass --accept 'a/*'", "add a/* to slipway_accept"],
  ["set force_pods", "set force_pods", "set force_pods", "set force_pods"],
])("each front spells the remedy %j", ([remedy, ...spelled]) => {
  const found = finding("error", "LocalData", { kind: "Pod", name: "a" }, "", remedy);
  const others = [inFlags(([name]) => `--${name}`), inRole].flatMap((front) => spelledFor(front, [found]));
  expect([found, ...others].map((one) => one.remedy)).toEqual(spelled);
});

test.for([
  ["shop/api.v2", true],
  ["*", true],
  ["*/api*", true],
  ["s*p/*i*2", true],
  ["shop/api", false],
  ["api.v2", false],
  ["shop/api.v*v2", false],
  ["sho./api.v2", false],
] as const)("the pattern %s matches shop/api.v2: %s", ([pattern, matches]) =>
  expect(matchesPattern(pattern, { namespace: "shop", name: "api.v2" })).toBe(matches),
);

test.for([
  [{ accept: ["LocalDate:shop/api"] }, "did you mean LocalData?"],
  [{ accept: ["LocalData:"] }, "is not a pattern"],
  [{ accept: ["LocalData:Deployment/shop/api"] }, "is not a pattern"],
  [{ discard_emptydir: ["redis"] }, "write NAMESPACE/redis"],
  [{ force_pods: ["shop/a b"] }, "is not a pattern"],
] as const)("%j is refused", ([args, words]) => expect(() => planOf([nodes(1)], args)).toThrow(words));

describe("accept", () => {
  const [pod, deployment, budget] = app("api", ["n1"], { budget: { minAvailable: 1 } });
  const cluster = [nodes(2), pod!, deployment!, { ...budget, metadata: { name: "keep", namespace: "shop" } }];

  test.for([
    ["BudgetNeverAllows:shop/api-0", true],
    ["BudgetNeverAllows:shop/api", true],
    ["BudgetNeverAllows:shop/keep", true],
    ["BudgetNeverAllows:shop/web", false],
    ["BudgetOverlap:shop/api", false],
  ] as const)("%s admits a pod's finding: %s", ([item, feasible]) =>
    expect(planOf(cluster, { accept: [item] }).feasible).toBe(feasible),
  );

  test("shows in the verdict", () =>
    expect(verdictOf(planOf(cluster, { accept: ["BudgetNeverAllows"] }))).toContain(
      "only because 1 blocker is accepted",
    ));

  test("never lifts a firm finding", () => {
    const found = finding("error", "NodeNotReady", { kind: "Node", name: "n1" }, "", "");
    const both = accepting([found, { ...found, firm: true }], ["NodeNotReady:n1"]);
    expect(both.map(({ severity }) => severity)).toEqual(["warning", "error"]);
  });
});

describe("the settings of a plan that is not feasible", () => {
  const scratch = (...names: string[]) => ({
    spec: { volumes: names.map((name) => ({ name, emptyDir: {} })) },
  });
  const cluster = [
    nodes(3),
    app("metrics", ["n1", "n2"], scratch("tmp")),
    app("redis", ["n1", "n2"], scratch("data", "conf")),
    app("backup-29000000", ["n3"], { kind: "Job", ...scratch("work") }),
    app("api", ["n2"], { budget: { minAvailable: 1 } }),
    app("debug", ["n3", "n3"], { kind: "bare", budget: { minAvailable: 1 } }),
  ];

  test("have one line a workload, and pass it, with the errors that they bring up themselves", () => {
    const { flags, variables, unsolved } = planOf(cluster, { wait_for_jobs: 0 }).settings!;
    expect(flags.filter((flag) => !flag.startsWith("--accept BudgetExhausted:shop/debug-"))).toEqual([
      "--surge",
      "--discard-emptydir 'shop/backup-*'",
      "--discard-emptydir shop/metrics",
      "--discard-emptydir shop/redis",
      "--force-pods shop/debug-0",
      "--force-pods shop/debug-1",
    ]);
    const { slipway_drain, slipway_accept } = load(variables.join("\n")) as any;
    const pasted = planOf(cluster, { ...slipway_drain, accept: slipway_accept });
    expect([unsolved, pasted.feasible, pasted.settings]).toEqual([0, true, undefined]);
  });

  test("give up one workload's data and not another's", () => {
    const { findings } = planOf(cluster, { discard_emptydir: ["shop/metrics", "shop/backup-*"] });
    const lost = findings.filter(({ code, severity }) => code === "LocalData" && severity === "error");
    expect(lost.map(({ object }) => object.name)).toEqual(["redis-0", "redis-1"]);
    expect(lost[0]!.message).toContain("emptyDir volumes data, conf");
  });

  test("never accept a fault of a node", () =>
    expect(planOf([node("n1", { ready: false })]).settings).toMatchObject({ flags: [], unsolved: 1 }));
});
