import { describe, expect, test } from "vitest";
import { isDark } from "../../../src/core/kube/services.ts";
import { SnapshotReader, snapshotOf } from "../../../src/core/snapshot/snapshot.ts";
import type { Manifest } from "../../sandbox/api.ts";
import {
  app,
  budgetOver,
  CONTROL_PLANE,
  HOST,
  mounting,
  storage,
  node,
  nodes,
  planOf,
  stateOf,
  type Sketch,
} from "./sketch.ts";

const errorsOf = ({ findings }: ReturnType<typeof planOf>) =>
  findings.filter(({ severity }) => severity === "error");
const named = (kind: string, name: string, namespace = "shop"): Manifest => ({
  kind,
  metadata: { name, namespace },
});
const classOf = (kind: string, name: string): Manifest => ({ kind, metadata: { name } });
const container = (more: Manifest): Manifest => ({ containers: [{ name: "c", ...more }] });
const dumpOf = (items: Sketch, slipway?: Manifest) => {
  const reader = new SnapshotReader("the dump");
  reader.document({ kind: "List", items: items.flat(), slipway });
  return reader.finish();
};

describe("what a new pod must have by name", () => {
  const map = named("ConfigMap", "x");
  test.for([
    [{ priorityClassName: "x" }, classOf("PriorityClass", "x")],
    [{ runtimeClassName: "x" }, classOf("RuntimeClass", "x")],
    [{ serviceAccountName: "x" }, named("ServiceAccount", "x")],
    [{ volumes: [{ name: "v", configMap: { name: "x" } }] }, map],
    [
      { volumes: [{ name: "v", projected: { sources: [{ secret: {} }, { configMap: { name: "x" } }] } }] },
      map,
    ],
    [container({ env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "x", key: "a" } } }] }), map],
    [{ initContainers: [{ envFrom: [{ configMapRef: { name: "x" } }] }] }, map],
  ] as [Manifest, Manifest][])("%j", ([spec, needed]) => {
    const cluster = [nodes(2), app("api", ["n1"], { spec })];
    expect(errorsOf(planOf([...cluster, named("ConfigMap", "x", "other")]))).toMatchObject([
      { code: "ReplacementRefused", message: expect.stringContaining(`its ${needed.kind} x does not exist`) },
    ]);
    expect(errorsOf(planOf([...cluster, needed]))).toEqual([]);
    expect(dumpOf(cluster).findings).toContainEqual(
      expect.objectContaining({ code: "NotChecked", object: { kind: needed.kind, name: "*" } }),
    );
  });

  test.for([
    { priorityClassName: "system-node-critical", serviceAccountName: "default" },
    { volumes: [{ name: "v", configMap: { name: "x", optional: true } }] },
    { volumes: [{ name: "v", projected: { sources: [{ configMap: { name: "kube-root-ca.crt" } }] } }] },
  ])("nothing is missed for %j", (spec) =>
    expect(planOf([nodes(2), app("api", ["n1"], { spec })]).feasible).toBe(true),
  );

  test("the template counts, not today's pod", () => {
    const [gone, none] = [{ ...container({}), priorityClassName: "gone" }, container({})];
    const planWith = (spec: Manifest, next: Manifest) =>
      planOf([nodes(2), app("api", ["n1"], { spec, owner: { template: { spec: next } } })]);
    expect([planWith(gone, none).feasible, planWith(none, gone).feasible]).toEqual([true, false]);
  });

  test("a snapshot keeps a ConfigMap's name alone, and kubeadm's own does not stand for all", () => {
    const pod = app("api", ["n1"], {
      spec: container({ envFrom: [{ prefix: "hush", configMapRef: { name: "x" } }] }),
    });
    const state = stateOf([nodes(1), pod, { ...map, data: { key: "hush" } }]);
    expect(JSON.stringify(snapshotOf(state))).not.toContain("hush");
    expect(state.objects.ConfigMap).toHaveLength(1);
    expect(
      dumpOf([nodes(1), pod, named("ConfigMap", "kubeadm-config", "kube-system")]).objects.ConfigMap,
    ).toBeUndefined();
  });

  test("a snapshot from before these checks says so", () =>
    expect(
      dumpOf([nodes(1)], { version: 1, kinds: ["Pod", "PodDisruptionBudget", "Service"] }).findings,
    ).toMatchObject([{ code: "NotChecked", object: { kind: "Snapshot" } }]));
});

describe("a node of another operating system", () => {
  const linux = { labels: { "kubernetes.io/os": "linux" } };
  const windows = node("win1", { labels: { "kubernetes.io/os": "windows" } });
  const aboutWindows = (sketch: Sketch) =>
    planOf(sketch, { nodes: ["n1"] }).findings.flatMap(({ severity, code, message }) =>
      message.includes("win1") ? `${severity} ${code}` : [],
    );
  const tainted = { ...windows, spec: { taints: [{ key: "os", effect: "NoSchedule" }] } };
  test.for([
    [
      "has the only room",
      [nodes(1, linux), windows, app("api", ["n1"])],
      ["error NoCapacity", "warning UnknownConstraint"],
    ],
    [
      "is one choice of several",
      [nodes(2, linux), windows, app("api", ["n1"])],
      ["error NoCapacity", "warning UnknownConstraint"],
    ],
    ["is tainted", [nodes(1, linux), tainted, app("api", ["n1"])], []],
    [
      "is not selected",
      [nodes(1, linux), windows, app("api", ["n1"], { spec: { nodeSelector: linux.labels } })],
      [],
    ],
    ["runs the same workload", [nodes(1, linux), windows, app("api", ["n1", "win1"])], []],
  ] as [string, Sketch, string[]][])("%s", ([, sketch, expected]) =>
    expect(aboutWindows(sketch)).toEqual(expected),
  );
});

describe("a budget that nobody wrote", () => {
  const DEFAULTS = { surge: undefined };
  const strategy = (more: Manifest) => ({ owner: { strategy: more } });
  test.for([
    ["a lone pod gets a successor", [app("a", ["n1"])], {}, "surge"],
    ["two on one node take turns", [app("a", ["n1", "n1"], strategy({ type: "Recreate" }))], {}, "nothing"],
    ["so do the members of a StatefulSet", [app("a", ["n1", "n1"], { kind: "StatefulSet" })], {}, "nothing"],
    [
      "but not if one of them has nowhere to go",
      [
        app("a", ["n1", "n1", "n2"], {
          kind: "StatefulSet",
          cpu: 2,
          owner: { podManagementPolicy: "Parallel" },
        }),
      ],
      {},
      "downtime",
    ],
    [
      "one that must not run twice goes down",
      [app("a", ["n1"], strategy({ type: "Recreate" }))],
      {},
      "downtime",
    ],
    [
      "so do two that share a claim",
      [app("a", ["n1", "n1"], { spec: mounting("disk") }), storage("disk", {})],
      {},
      "downtime",
    ],
    ["so does one that is given up", [app("a", ["n1"])], { accept: ["Downtime:shop/a"] }, "downtime"],
    ["and two that are", [app("a", ["n1", "n1"])], { accept: ["Downtime"] }, "downtime"],
    [
      "it yields where no successor has room",
      [app("a", ["n1", "n1"], { cpu: 2 }), app("b", ["n2"], { cpu: 3 })],
      {},
      "downtime",
    ],
    [
      "and where one may return",
      [app("a", ["n1"], { spec: { tolerations: [{ operator: "Exists" }] } })],
      {},
      "downtime",
    ],
  ] as [string, Sketch, Manifest, string][])("%s", ([, sketch, options, expected]) => {
    const { feasible, downtime, impact } = planOf([nodes(2), ...sketch], {
      ...DEFAULTS,
      nodes: ["n1"],
      ...options,
    });
    expect([feasible, impact.surges.length, downtime.length]).toEqual([
      true,
      +(expected === "surge"),
      +(expected === "downtime"),
    ]);
  });

  test.for([
    ["without a budget", {}, {}, 1],
    ["under a written one", { budget: { maxUnavailable: 2 } }, {}, 2],
    ["that is given up", {}, { accept: ["Downtime:shop/db"] }, 2],
  ] as [string, Manifest, Manifest, number][])(
    "members of a StatefulSet in one wave, %s",
    ([, sketch, options, most]) => {
      const homes = ["n2", "n3", "n4"];
      const db = app("db", homes, {
        kind: "StatefulSet",
        owner: { podManagementPolicy: "Parallel" },
        ...sketch,
      });
      for (const [index, home] of homes.entries()) db[index]!.spec.nodeSelector = { [HOST]: home };
      const { feasible, waves } = planOf([nodes(5), db], { ...DEFAULTS, max_unavailable: 3, ...options });
      expect([
        feasible,
        Math.max(...waves.map((wave) => wave.filter((one) => homes.includes(one)).length)),
      ]).toEqual([true, most]);
    },
  );

  test("downtime that only some placements bring is named, with its odds", () => {
    const cluster = [
      nodes(2),
      node("n3", { cpu: 2 }),
      app("big", ["n1"], { cpu: 3 }),
      app("small", ["n1"], { cpu: 2 }),
    ];
    const { downtime } = planOf([...cluster, app("fixed", ["n2"], { cpu: 1 })], {
      ...DEFAULTS,
      nodes: ["n1"],
    });
    expect(downtime).toMatchObject([
      { object: { name: "big" }, message: expect.stringMatching(/in \d+ of 120 rehearsals/) },
    ]);
  });

  test("the plan and the forecast say which nodes may wait for a Job", () => {
    const job = app("import", ["n2"], {
      kind: "Job",
      owner: { backoffLimit: 0 },
      spec: { restartPolicy: "Never" },
    });
    const { feasible, impact, estimate } = planOf([nodes(2), job]);
    expect([feasible, impact.jobs]).toMatchObject([true, [{ node: "n2", waits: true, may_stop: true }]]);
    expect(estimate.basis).toContain("n2 may wait up to 5 min for a Job");
  });
});

describe("preemption", () => {
  const api = app("api", ["n1"], { cpu: 3, spec: { priority: 1000 } });
  const cache = (minAvailable: number) => app("cache", ["n2", "n2"], { cpu: 1.5, budget: { minAvailable } });
  const planWith = (...more: Sketch) => planOf([nodes(2), api, ...more], { nodes: ["n1"] });

  test("past a budget is not feasible", () =>
    expect(errorsOf(planWith(cache(1)))[0]).toMatchObject({
      code: "NoCapacity",
      message: expect.stringMatching(/make room for shop\/api-0.*breaks PodDisruptionBudget shop\/cache/),
    }));
  test("within it is", () => expect(planWith(cache(0)).feasible).toBe(true));
  test("spares a budget where other pods can give way", () =>
    expect(planWith(cache(1), node("n3"), app("batch", ["n3"], { cpu: 3 })).feasible).toBe(true));

  test("by a pod that could preempt without the roll is not the roll's", () => {
    const pending = app("api", [""], { cpu: 3, spec: { priority: 1000 } });
    const plan = planOf([node("n1", { cpu: 1 }), node("n2"), pending, cache(1)], { nodes: ["n1"] });

    expect(plan.said).toEqual([]);
  });

  test("of a pod whose budget then holds up the drain is not feasible, and is named as the cause", () => {
    const web = app("web", ["n1", "n2"], { cpu: 2, budget: { maxUnavailable: 1 } });
    const urgent = app("urgent", ["n1"], { cpu: 1, spec: { priority: 1000 } });

    const full = [node("n2", { cpu: 2 }), node("n3", { cpu: 2 }), app("batch", ["n3"], { cpu: 2 })];
    const errors = errorsOf(planOf([node("n1"), ...full, web, urgent], { nodes: ["n1"] }));

    expect(errors.map(({ message }) => message)).toEqual([
      expect.stringMatching(
        /make room for shop\/urgent-0.*while it is down .*shop\/web keeps the drain from/,
      ),
    ]);
  });

  test("of a replica that a primary needs for its switchover is not feasible, nor is its eviction to nowhere", () => {
    const ownerReferences = [
      { apiVersion: "postgresql.cnpg.io/v1", kind: "Cluster", name: "db", controller: true },
    ];
    const instance = (role: string, home: string, cpu: number) => {
      const labels = { app: role, "cnpg.io/cluster": "db", "cnpg.io/instanceRole": role };
      return app(role, [home], { cpu, metadata: { labels, ownerReferences } })[0]!;
    };
    const primary = [
      instance("primary", "n1", 0.1),
      budgetOver("primary", "db-primary", { minAvailable: 1 }),
    ];

    expect(errorsOf(planWith(primary, instance("replica", "n2", 2)))).toMatchObject([
      {
        code: "NoCapacity",
        message: expect.stringContaining("shop/primary-0 cannot switch over without it"),
      },
    ]);
    expect(planWith(primary, instance("replica", "n2", 0.5)).feasible).toBe(true);

    const together = (cpu: number) =>
      planOf([nodes(2), primary, instance("replica", "n1", cpu), app("big", ["n2"], { cpu: 3 })], {
        nodes: ["n1"],
      });
    expect(errorsOf(together(2))).toMatchObject([
      {
        code: "NoCapacity",
        message: expect.stringContaining("while it is down PodDisruptionBudget shop/db-primary"),
      },
    ]);
    expect(together(0.5).feasible).toBe(true);

    const cordoned = [node("n1"), node("n2", { spec: { unschedulable: true } }), node("n3")];
    const rolling = (...nodes: string[]) =>
      planOf([cordoned, primary, instance("replica", "n2", 1)], { nodes });
    expect(errorsOf(rolling("n1"))).toMatchObject([{ code: "BudgetExhausted", remedy: "uncordon n2" }]);
    expect(rolling("n1", "n2", "n3").feasible).toBe(true);
  });
});

test("a pattern that names nothing in the cluster is a warning", () => {
  const { findings } = planOf([nodes(2), app("api", ["n1", "n2"])], {
    accept: [
      "Downtime:shop/api",
      "Downtime:shop/apy",
      "Downtime:api",
      "NodeNotReady:n1",
      "LocalData",
      "WrongHost:web1",
    ],
    discard_emptydir: ["shop/*", "shpo/*"],
  });
  expect(findings.filter(({ object }) => object.kind === "Pattern").map(({ object }) => object.name)).toEqual(
    ["Downtime:shop/apy", "Downtime:api", "shpo/*"],
  );
});

describe("Services", () => {
  const service = (name: string, spec: Manifest = {}): Manifest => ({
    ...named("Service", name),
    spec: { selector: { app: name }, ...spec },
  });
  const BALANCED = { type: "LoadBalancer" };
  const pinned = { kind: "StatefulSet", spec: { nodeSelector: { [HOST]: "n2" } } } as const;
  const excluded = node("c", {
    labels: { ...CONTROL_PLANE.labels, "node.kubernetes.io/exclude-from-external-load-balancers": "" },
  });
  const member = app("a", ["n1", "n2"], { kind: "StatefulSet" });
  member[1]!.metadata.labels = { app: "a", role: "leader" };

  test.for([
    ["a pod that cannot move", [nodes(2), app("a", ["n2"], pinned), service("a")], ["n2"]],
    ["a pod that gets a successor", [nodes(2), app("a", ["n2"]), service("a")], []],
    ["pods on two nodes", [nodes(3), app("a", ["n1", "n2"]), service("a")], []],
    ["a DaemonSet on one node", [nodes(2), app("a", ["n2"], { kind: "DaemonSet" }), service("a")], ["n2"]],
    ["a DaemonSet on two", [nodes(2), app("a", ["n1", "n2"], { kind: "DaemonSet" }), service("a")], []],
    ["one member of two", [nodes(3), member, service("a", { selector: { role: "leader" } })], ["n2"]],
    ["no pod to begin with", [nodes(2), service("a")], []],
    [
      "the last node of a load balancer",
      [excluded, nodes(1), app("a", ["c", "n1"]), service("a", BALANCED)],
      ["n1"],
    ],
  ] as [string, Sketch, string[]][])("go dark or not, with %s", ([, sketch, at]) => {
    const plan = planOf(sketch, { surge: true });
    expect(plan.impact.dark_services).toMatchObject(
      at.length > 0 ? [{ namespace: "shop", name: "a", nodes: at }] : [],
    );
    const naming = plan.downtime.filter(
      ({ object, message }) => object.kind === "Service" || message.includes("Service shop/a"),
    );
    expect(naming).toHaveLength(at.length);
  });

  test("a wave leaves load balancers a node", () => {
    const spare = node("a", { labels: { "node.kubernetes.io/exclude-from-external-load-balancers": "" } });
    const { waves } = planOf([spare, nodes(2), service("a", BALANCED)], { max_unavailable: 3 });
    expect(waves).toEqual([["a"], ["n1"], ["n2"]]);
  });

  test.for([
    ["no load balancer", {}, {}, [1, 13]],
    ["a load balancer", BALANCED, {}, [1, 31]],
    ["a wait that the drain hides", BALANCED, { load_balancer_wait: 5 }, [1, 13]],
    ["local traffic", { ...BALANCED, externalTrafficPolicy: "Local" }, {}, [1, 41]],
    ["the label off", BALANCED, { exclude_from_load_balancers: "no" }, [1, 13]],
    ["the label on", {}, { exclude_from_load_balancers: true }, [1, 31]],
  ] as [string, Manifest, Manifest, number[]][])(
    "the forecast, with %s",
    ([, spec, options, [first, second]]) => {
      const cluster = [excluded, nodes(3), app("a", ["n1", "n2"]), service("a", spec)];
      const [control, worker] = planOf(cluster, { nodes: ["c", "n1"], ...options }).estimate.waves;
      expect(Math.floor(control!)).toBe(first);
      expect(Math.abs(worker! - second!)).toBeLessThan(2);
    },
  );

  test("a wave leaves the load balancers once the last has rejoined, and the last node does not wait", () => {
    const secondsOf = (amount: number, soak: number) =>
      planOf([nodes(amount), service("a", BALANCED)], { soak }).estimate.waves.map(Math.floor);
    expect([secondsOf(2, 0), secondsOf(2, 20), secondsOf(1, 0)]).toEqual([[31, 61], [51, 61], [1]]);
  });

  test.for([
    [{}, ["n1"], [], false],
    [{}, [], ["n1"], true],
    [BALANCED, ["n1"], ["n2"], false],
    [BALANCED, ["n1"], [], true],
    [{ ...BALANCED, externalTrafficPolicy: "Local" }, ["n1"], ["n1"], false],
    [{ ...BALANCED, externalTrafficPolicy: "Local" }, ["n1"], ["n2"], true],
  ] as [Manifest, string[], string[], boolean][])(
    "%j, ready on %j while %j serve, is dark: %s",
    ([spec, readyOn, serving, dark]) =>
      expect(isDark(service("a", spec) as never, readyOn, new Set(serving))).toBe(dark),
  );
});

test.for([
  [{ metadata: { name: "x", namespace: "shop" } }, "without a kind: object 3 (shop/x)"],
  [{ spec: {} }, "without a kind: object 3 (after Node n2)"],
  [{ kind: "Pod", metadata: {} }, "in the Pod that is object 3 (after Node n2), spec"],
  [{ kind: "pod", metadata: { name: "x" } }, "in object 3 (x), kind should be spelt Pod"],
] as [Manifest, string][])("an error in a dump says which object it means: %j", ([object, message]) => {
  const reader = new SnapshotReader("the dump");
  expect(() => [...nodes(2), object].forEach((one) => reader.document(one))).toThrow(message);
});

describe("a budget that a finished Job's pod spoils", () => {
  const web = app("web", ["n1", "n2", "n3"], { budget: { maxUnavailable: 1 } });
  const finished = (job: string, home: string): Manifest => {
    const [pod] = app(job, [home], { kind: "Job", metadata: { labels: { app: "web" } } });
    return { ...pod, status: { phase: "Succeeded" } };
  };

  test("works again once the roll has removed that pod, whose node goes first", () => {
    const plan = planOf([nodes(4), web, finished("migrate", "n3")]);

    expect(plan).toMatchObject({ feasible: true, waves: [["n3"], ["n1"], ["n2"], ["n4"]] });
  });

  test.each([
    ["is on a node outside the roll", [nodes(4), finished("migrate", "n3")], { nodes: ["n1"] }, "n1"],
    ["is a CronJob's, which leaves more", [nodes(4), finished("nightly-29000000", "n4")], {}, "n1"],
    ["goes after the canary", [nodes(4), finished("migrate", "n3")], { canary: "n2" }, "n2"],
    [
      "goes after the control plane",
      [node("n1", CONTROL_PLANE), nodes(4).slice(1), finished("migrate", "n3")],
      {},
      "n1",
    ],
  ])("stops a roll where the pod %s", (_, cluster, args, stopsAt) => {
    expect(errorsOf(planOf([...cluster, web], args))[0]).toMatchObject({
      code: "BudgetNeverAllows",
      node: stopsAt,
      remedy: expect.stringContaining("delete those finished pods"),
    });
  });
});
