import { describe, expect, test } from "vitest";
import type { Manifest } from "../../sandbox/api.ts";
import {
  app,
  budgetOver,
  CONTROL_PLANE,
  HOST,
  mounting,
  node,
  nodes,
  nodeTerms,
  NOW,
  peers,
  planOf,
  storage,
  type AppSketch,
  type Sketch,
} from "./sketch.ts";

const oneDown = { maxUnavailable: 1 };
const pinned = (name: string) => ({ nodeSelector: { [HOST]: name } });
const cordoned = { spec: { unschedulable: true } };

test("accepting a loss is consent to it", () => {
  const { findings } = planOf([nodes(2), app("bare", ["n1"], { kind: "bare" })], {
    accept: ["UnmanagedPod"],
  });
  expect(findings).toMatchObject([
    { severity: "warning", message: expect.stringContaining("removed for good") },
  ]);
});

test("an accepted budget is still said to be able to stop the roll", () => {
  const { findings } = planOf([nodes(2), app("api", ["n1"], { budget: { minAvailable: 1 } })], {
    accept: ["BudgetNeverAllows"],
  });
  expect(findings).toMatchObject([{ message: expect.stringContaining("the roll may stop at it") }]);
});

test("what force and delete_emptydir_data would destroy is named, unless it has ended already", () => {
  const scratch = { volumes: [{ name: "tmp", emptyDir: {} }] };
  const { said, findings, feasible } = planOf(
    [
      nodes(2),
      app("bare", ["n1"], { kind: "bare" }),
      app("cache", ["n1", "n2"], { spec: scratch }),
      app("ending", ["n1"], { kind: "bare", metadata: { deletionTimestamp: NOW } }),
      app("agent", ["n1"], { kind: "DaemonSet", spec: scratch }),
    ],
    { nodes: ["n1"], delete_options: { force: true, delete_emptydir_data: true, ignore_daemonsets: true } },
  );
  expect([feasible, said]).toEqual([
    true,
    ["warning UnmanagedPod bare-0 on n1", "warning LocalData cache-0 on n1"],
  ]);
  expect(findings.map(({ message }) => message)).toEqual([
    "it is removed for good, as no controller would recreate it",
    "the data in its emptyDir volume tmp is discarded",
  ]);
});

test("every blocker of every node is named at once", () => {
  const plan = planOf(
    [
      nodes(6),
      app("bare", ["n1"], { kind: "bare" }),
      app("cache", ["n2"], { spec: { volumes: [{ name: "tmp", emptyDir: {} }] } }),
      app("api", ["n3"], { budget: { minAvailable: 1 } }),
      app("twice", ["n4"], { budget: oneDown }),
      budgetOver("twice", "again", oneDown),
      app("db", ["n5", "n5"], { spec: pinned("n5"), budget: oneDown }),
      app("agent", ["n6"], { kind: "DaemonSet" }),
    ],
    { delete_options: { ignore_daemonsets: false } },
  );
  expect(plan.feasible).toBe(false);
  expect(plan.waves.flat().sort()).toEqual(["n1", "n2", "n3", "n4", "n5", "n6"]);
  expect(
    plan.findings
      .filter(({ severity }) => severity === "error")
      .map(({ code, node }) => `${code} ${node}`)
      .sort(),
  ).toEqual([
    "BudgetNeverAllows n3",
    "BudgetOverlap n4",
    "DaemonSetPod n6",
    "LocalData n2",
    "PinnedToNode n5",
    "UnmanagedPod n1",
  ]);
});

test.for<[string, Sketch, Manifest, string[]]>([
  [
    "a pinned pod only waits for its node",
    [app("db", ["n1"], { spec: pinned("n1"), budget: oneDown })],
    {},
    ["warning PinnedToNode db-0 on n1"],
  ],
  [
    "a budget that a sick pod has used up",
    [app("web", ["n1", "n2"], { unready: [1], budget: oneDown })],
    {},
    ["error BudgetExhausted web-0 on n1"],
  ],
  ["a sick pod goes freely", [app("web", ["n2", "n1"], { unready: [1], budget: oneDown })], {}, []],
  [
    "an accepted code",
    [app("api", ["n1"], { budget: { minAvailable: 1 } })],
    { accept: ["BudgetNeverAllows"] },
    ["warning BudgetNeverAllows api-0 on n1"],
  ],
  [
    "disable_eviction passes budgets",
    [app("api", ["n1"], { budget: { minAvailable: 1 } })],
    { delete_options: { disable_eviction: true } },
    [],
  ],
  [
    "pod_selectors leave a pod alone",
    [app("bare", ["n1"], { kind: "bare" })],
    { pod_selectors: ["app!=bare"] },
    [],
  ],
  [
    "forced pods never come back to their budget",
    [app("bare", ["n1", "n1"], { kind: "bare", budget: { minAvailable: 1 } })],
    { delete_options: { force: true } },
    [
      expect.stringMatching(/^error BudgetExhausted bare/),
      "warning UnmanagedPod bare-0 on n1",
      "warning UnmanagedPod bare-1 on n1",
    ],
  ],
  [
    "a pod that no node matches any more",
    [app("web", ["n1"], { spec: { nodeSelector: { disk: "ssd" } } })],
    {},
    ["error NoCapacity web-0 on n1"],
  ],
  [
    "a Job's pod is not waited for",
    [app("job", ["n1"], { kind: "Job", spec: { nodeSelector: { disk: "ssd" } } })],
    {},
    ["warning JobInterrupted job-0 on n1", "warning NoCapacity job-0 on n1"],
  ],
  [
    "a pending pod takes the room of one that waits",
    [app("db", ["n1"], { cpu: 3, spec: pinned("n1") }), app("late", [""], { cpu: 3, spec: pinned("n1") })],
    {},
    ["error PinnedToNode db-0 on n1"],
  ],
  [
    "a pending replica may stand in for its sibling",
    [app("db", ["n1", ""], { cpu: 3, spec: pinned("n1") })],
    {},
    ["warning PinnedToNode db-0 on n1"],
  ],
  [
    "a StatefulSet that waits for a sick pod",
    [app("db", ["n2", "n1"], { kind: "StatefulSet", unready: [0] })],
    {},
    ["error NoPodsCreated db-1 on n1"],
  ],
  [
    "a parallel one does not",
    [
      app("db", ["n2", "n1"], {
        kind: "StatefulSet",
        unready: [0],
        owner: { podManagementPolicy: "Parallel" },
      }),
    ],
    {},
    [],
  ],
  [
    "a pod that tolerates the cordon",
    [app("op", ["n1"], { spec: { tolerations: [{ operator: "Exists" }] } })],
    {},
    ["warning PodReturns op-0 on n1"],
  ],
  [
    "a template that names the node",
    [app("op", ["n1"], { owner: { template: { spec: { nodeName: "n1" } } } })],
    {},
    ["warning PodReturns op-0 on n1"],
  ],
  [
    "a finalizer that holds a pod",
    [app("web", ["n1"], { metadata: { deletionTimestamp: NOW, finalizers: ["example.com/hold"] } })],
    {},
    ["error StuckTerminating web-0 on n1"],
  ],
  [
    "a finalizer that may",
    [app("web", ["n1"], { metadata: { finalizers: ["example.com/hold"] } })],
    {},
    ["warning StuckTerminating web-0 on n1"],
  ],
  [
    "a grace period beyond the timeout",
    [app("web", ["n1"], { spec: { terminationGracePeriodSeconds: 120 } })],
    { timeout: 60 },
    ["warning StuckTerminating web-0 on n1"],
  ],
  [
    "a pod of higher priority preempts",
    [app("web", ["n1"], { cpu: 3, spec: { priority: 10 } }), app("filler", ["n2"], { cpu: 3 })],
    {},
    ["warning NoCapacity filler-0 on n1"],
  ],
])("upgrading n1 of two: %s", ([, sketch, args, said]) => {
  const plan = planOf([nodes(2), ...sketch], { nodes: ["n1"], ...args });
  expect(plan.said).toEqual(said);
  expect(plan.feasible).toBe(!plan.said.some((one) => one.startsWith("error")));
});

describe("the scheduler's freedom", () => {
  test("a roll that only some placements finish is not feasible, and the finding gives the odds", () => {
    // Only n2 has room for the follower as well, but nothing sends the leader there.
    const cluster = (cpu: number) => [
      node("n1"),
      node("n2"),
      node("n3", { cpu }),
      app("leader", ["n1"], { cpu: 1 }),
      app("follower", ["n1"], { cpu: 2, spec: peers("podAffinity", "leader", HOST) }),
    ];
    const plan = planOf(cluster(2), { nodes: ["n1"] });
    expect(plan.said).toEqual(["error NoCapacity follower-0 on n1"]);
    expect(plan.findings[0]!.message).toMatch(/in \d+ of 120 rehearsals/);
    expect(planOf(cluster(3), { nodes: ["n1"] }).said).toEqual([]);
  });

  test("small pods that fragment the free room deadlock large ones only if they too must go in turns", () => {
    const cluster = (cpu: number, budget?: Manifest) => [
      node("n1", { cpu: 8 }),
      node("n2", { cpu }),
      node("n3", { cpu }),
      app("large", ["n1", "n1"], { cpu: 2, budget: oneDown }),
      app("small", ["n1", "n1", "n1"], { cpu: 1, budget }),
    ];
    expect(planOf(cluster(2, oneDown), { nodes: ["n1"] }).feasible).toBe(false);
    expect(planOf(cluster(3, oneDown), { nodes: ["n1"] }).feasible).toBe(true);
    expect(planOf(cluster(2), { nodes: ["n1"] }).feasible).toBe(true);
  });

  test("an order that few would try is found", () => {
    // Small pods that land on n3 take the room that the large ones need when n2 goes.
    const disk = { labels: { disk: "ssd" } };
    const plan = planOf([
      ["n1", "n4", "n5", "n6"].map((name) => node(name)),
      ["n2", "n3"].map((name) => node(name, disk)),
      app("large", ["n2", "n2", "n3"], { cpu: 2, spec: { nodeSelector: disk.labels }, budget: oneDown }),
      app("small", ["n1", "n3", "n3", "n5"], { cpu: 1 }),
    ]);
    expect(plan.feasible).toBe(true);
    expect(plan.waves.slice(-2)).toEqual([["n3"], ["n2"]]);
  });

  test("a node that cannot be drained yet goes once the others have made room", () => {
    const plan = planOf([
      node("n1"),
      node("n2", { cpu: 2 }),
      node("n3", { cpu: 2 }),
      app("large", ["n1", "n1"], { cpu: 2, budget: oneDown }),
      app("small", ["n2", "n3"], { cpu: 1 }),
    ]);
    expect(plan).toMatchObject({ feasible: true, waves: [["n2"], ["n3"], ["n1"]] });
  });
});

describe("downtime and surge", () => {
  const lone = (sketch = {}) => [nodes(2), app("api", ["n1"], sketch)];

  test("a single replica goes down, once in the report however often it moves, unless it is surged", () => {
    expect(planOf(lone()).downtime).toMatchObject([
      {
        severity: "warning",
        node: "n1",
        object: { kind: "Deployment", name: "api" },
        remedy: expect.stringContaining("set surge: true"),
      },
    ]);
    expect(planOf(lone(), { surge: true }).said).toEqual(["info SurgePlanned api on n1"]);
    expect(planOf(lone(), { surge: true }).downtime).toEqual([]);
  });

  test.for<[string[], AppSketch, string]>([
    [["n1"], { spec: pinned("n1") }, "plan for that, or let it run on other nodes"],
    [["n1", "n1"], { spec: pinned("n1") }, "plan for that, or let it run on other nodes"],
    [
      ["n1"],
      {
        spec: {
          ...pinned("n1"),
          volumes: [{ name: "data", hostPath: { path: "/srv/wiki" } }],
          containers: [{ volumeMounts: [{ name: "data", mountPath: "/data" }] }],
        },
      },
      "plan for that, or move its data to a volume that follows the pod, and let it run on other nodes",
    ],
    [
      ["n1"],
      { kind: "StatefulSet", spec: mounting("disk") },
      "plan for that, or run StatefulSet shop/api with 2 replicas",
    ],
    [
      ["n1", "n1"],
      { cpu: 2, spec: mounting("disk"), kind: "StatefulSet" },
      "plan for that, or spread its pods over nodes",
    ],
    [["n1"], {}, "set surge: true, or run Deployment shop/api with 2 replicas"],
  ])("downtime's remedy is one that can work (%#)", ([homes, sketch, remedy]) => {
    const disk = storage("disk", { nodeAffinity: { required: nodeTerms(HOST, "n1") } });
    expect(planOf([nodes(2), disk, app("api", homes, sketch)]).downtime).toMatchObject([{ remedy }]);
  });

  test("surge gets a single replica past its budget", () => {
    expect(planOf(lone({ budget: { minAvailable: 1 } }), { surge: true }).findings).toMatchObject([
      { code: "SurgePlanned" },
    ]);
  });

  test("a surge needs room for every pod that its budget covers, not only for the extra one", () => {
    const cluster = (cpu: number) => [
      node("n1"),
      node("n2", { cpu }),
      app("api", ["n1", "n1"], { cpu: 1, budget: { minAvailable: 2 } }),
    ];
    expect(planOf(cluster(1), { surge: true, nodes: ["n1"] }).feasible).toBe(false);
    expect(planOf(cluster(2), { surge: true, nodes: ["n1"] }).feasible).toBe(true);
  });

  test("a successor that a budget needs gets its room before other pods", () => {
    const cluster = [
      ...lone({ cpu: 1, budget: { minAvailable: 1 } }),
      app("rival", ["n1", "n2"], { cpu: 2 }),
    ];
    expect(planOf(cluster, { surge: true, nodes: ["n1"] }).said).toContain(
      "warning NoCapacity rival-0 on n1",
    );
    expect(planOf(cluster, { surge: true, nodes: ["n1"] }).feasible).toBe(true);
  });

  test.for<[string, Sketch]>([
    ["Recreate", lone({ owner: { strategy: { type: "Recreate" } }, budget: { minAvailable: 1 } })],
    [
      "ReadWriteOnce",
      [...lone({ spec: mounting("disk"), budget: { minAvailable: 1 } }), storage("disk", {})],
    ],
    [
      "maxSurge",
      lone({ owner: { strategy: { rollingUpdate: { maxSurge: 0 } } }, budget: { minAvailable: 1 } }),
    ],
    ["would not satisfy", lone({ budget: { maxUnavailable: 0 } })],
    ["nowhere to land", [...lone({ cpu: 2, budget: { minAvailable: 1 } }), app("big", ["n2"], { cpu: 3 })]],
  ])("surge does not help: %s", ([reason, sketch]) => {
    const [first] = planOf(sketch, { surge: true, nodes: ["n1"] }).findings;
    expect(first).toMatchObject({
      severity: "error",
      code: "BudgetNeverAllows",
      message: expect.stringContaining(reason),
    });
    expect(first!.remedy).not.toContain("surge");
  });
});

describe("nodes", () => {
  test("one that is not Ready blocks only if it is to be upgraded", () => {
    const cluster = [node("n1"), node("n2", { ready: false })];
    expect(planOf(cluster).said).toEqual(["error NodeNotReady n2 on n2"]);
    expect(planOf(cluster, { nodes: ["n1"] }).said).toEqual(["warning NodeNotReady n2 on n2"]);
  });

  test("one that an admin cordoned is upgraded, and takes no pod before or after", () => {
    const plan = planOf([node("n1", cordoned), node("n2"), app("web", ["n2"])]);
    expect(plan.waves).toEqual([["n1"], ["n2"]]);
    expect(plan.said).toEqual(["warning ForeignCordon n1 on n1", "warning NoCapacity web-0 on n2"]);
    expect(
      planOf([node("n1", cordoned), app("db", ["n1"], { spec: pinned("n1") })]).findings[0],
    ).toMatchObject({ severity: "error", message: expect.stringContaining("stays cordoned") });
  });

  test("an interrupted roll's node goes first, and its pods' absence blocks nothing", () => {
    const down = {
      ready: false,
      spec: {
        unschedulable: true,
        taints: [{ key: "node.kubernetes.io/unreachable", effect: "NoSchedule" }],
      },
    };
    const cluster = [
      node("n1", CONTROL_PLANE),
      node("n2"),
      node("n3", down),
      app("db", ["n1", "n2", ""], { spec: peers("podAntiAffinity", "db", HOST), budget: oneDown }),
    ];
    expect(planOf(cluster, { inProgress: ["n3"] })).toMatchObject({
      feasible: true,
      waves: [["n3"], ["n1"], ["n2"]],
    });
    expect(planOf(cluster, { nodes: ["n1", "n2"] }).said).toContain("error BudgetExhausted db-0 on n1");
  });

  test.for<[string, Manifest[], string[]]>([
    ["1.34", [node("n1")], []],
    ["v1.34.9", [node("n1")], []],
    ["1.35", [node("n1")], ["error VersionSkew API"]],
    ["1.35", [node("n1", CONTROL_PLANE)], ["warning VersionSkew API"]],
    ["1.36", [node("n1", CONTROL_PLANE)], ["error VersionSkew API"]],
    ["1.30", [node("n1")], ["error VersionSkew API", "warning VersionSkew n1 on n1"]],
    ["1.34", [node("n1", { version: "v1.30.1" })], ["warning VersionSkew n1 on n1"]],
  ])("the target %s, under an API server at 1.34 (%#)", ([target_version, cluster, said]) => {
    const found = planOf(cluster, { target_version }).said;
    expect(found.filter((one) => !one.includes("NotChecked"))).toEqual(said);
  });
});

test.for<[string, Manifest]>([
  ["schedulerName volcano", { schedulerName: "volcano" }],
  ["resourceClaims", { resourceClaims: [{ name: "gpu" }] }],
  ["spec.workloadRef", { workloadRef: { name: "gang" } }],
  ["rbd volume data", { volumes: [{ name: "data", rbd: { image: "x" } }] }],
  ["claim lost", mounting("lost")],
])("a constraint that the model does not know is named, once a workload: %s", ([name, spec]) => {
  const { findings } = planOf([nodes(3), app("web", ["n1", "n2"], { spec })]);
  expect(findings.filter(({ code }) => code !== "Downtime")).toMatchObject([
    { severity: "warning", code: "UnknownConstraint", message: expect.stringContaining(name) },
  ]);
});

test.for([
  ["most of its ReplicaSet is ready", { unready: [0] }, true],
  ["half of its ReplicaSet is ready", { unready: [0, 1] }, false],
  [
    "it is a StatefulSet's",
    { unready: [0], kind: "StatefulSet", owner: { podManagementPolicy: "Parallel" } },
    false,
  ],
  ["it has crashed", { unready: [0], restarts: 3 }, false],
] as any[])("an unready pod's replacement is counted on, or not, where %s", ([, sketch, isCountedOn]) => {
  const web = app("web", ["n1", "n2", "n3", "n4"], {
    ...sketch,
    budget: { maxUnavailable: sketch.unready.length },
  });
  web[0].status.containerStatuses = [{ name: "app", restartCount: sketch.restarts ?? 0 }];

  const plan = planOf([nodes(4), web]);

  expect(plan.feasible).toBe(isCountedOn);
  expect(plan.said.includes("warning BudgetExhausted web-0 on n1")).toBe(isCountedOn);
});
