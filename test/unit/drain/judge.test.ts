import { describe, expect, test } from "vitest";
import type { Manifest } from "../../sandbox/api.ts";
import {
  app,
  budgetOver,
  HOST,
  mounting,
  node,
  nodes,
  planOf,
  storage,
  type Sketch,
} from "../plan/sketch.ts";

const ownedBy = (apiVersion: string, kind: string, name: string) => ({
  ownerReferences: [{ apiVersion, kind, name, controller: true }],
});
const tolerant = { tolerations: [{ effect: "NoSchedule", operator: "Exists" }] };
const oneDown = { maxUnavailable: 1 };
const onlyN1 = { nodes: ["n1"] };

function finishedJob(on: string): Manifest {
  const [pod] = app("migrate", [on], { kind: "Job", metadata: { labels: { app: "web" } } });
  return { ...pod, status: { phase: "Succeeded" } };
}

describe("a budget that Kubernetes cannot work out", () => {
  const web = (budget: Manifest) => app("web", ["n1", "n2"], { budget });

  test("names the finished Job's pod that it also selects", () => {
    const { findings } = planOf([nodes(2), web(oneDown), finishedJob("n2")], onlyN1);
    expect(findings).toMatchObject([
      { code: "BudgetNeverAllows", severity: "error", message: expect.stringContaining("(migrate-0)") },
    ]);
    expect(findings[0]!.remedy).toMatch(/^delete those finished pods/);
  });

  test.for<[string, Sketch]>([
    ["the same drain evicts that pod", [web(oneDown), finishedJob("n1")]],
    ["minAvailable is a whole number", [web({ minAvailable: 1 }), finishedJob("n2")]],
  ])("is no obstacle where %s", ([, sketch]) =>
    expect(planOf([nodes(2), ...sketch], onlyN1).said).toEqual([]),
  );

  test.for([
    ["SyncFailed", ["error BudgetNeverAllows vm-0 on n1"]],
    ["SufficientPods", []],
  ] as const)("over a custom owner follows its condition: %s", ([reason, said]) => {
    const pods = app("vm", ["n1", "n2"], {
      kind: "bare",
      metadata: ownedBy("example.com/v1", "Machine", "vm"),
    });
    const status = { expectedPods: 2, conditions: [{ type: "DisruptionAllowed", status: "False", reason }] };
    expect(planOf([nodes(2), pods, { ...budgetOver("vm", "vm", oneDown), status }], onlyN1).said).toEqual(
      said,
    );
  });
});

describe("pods that belong to their node", () => {
  test.for<[string, Sketch, string]>([
    ["has no budget", [app("op", ["n1"], { spec: tolerant })], "warning"],
    [
      "may be down under its budget",
      [app("op", ["n1", "n2"], { spec: tolerant, budget: oneDown })],
      "warning",
    ],
    [
      "holds a volume",
      [app("op", ["n1"], { spec: { ...tolerant, ...mounting("disk") } }), storage("disk", {})],
      "error",
    ],
    ["would break its budget", [app("op", ["n1", "n1"], { spec: tolerant, budget: oneDown })], "error"],
  ])("one that tolerates the cordon and %s", ([, sketch, severity]) =>
    expect(planOf([nodes(2), ...sketch], onlyN1).said[0]).toBe(`${severity} PodReturns op-0 on n1`),
  );

  test("no wave takes more returning pods than their budget allows", () => {
    const spec = { ...tolerant, containers: [{ ports: [{ hostPort: 5473 }] }] };
    const { waves, feasible } = planOf(
      [nodes(9), app("typha", ["n2", "n3", "n9"], { spec, budget: oneDown })],
      {
        max_unavailable: 3,
        prefer_upgraded: false,
      },
    );
    expect(feasible).toBe(true);
    expect(waves.find((wave) => wave.includes("n2"))).not.toContain("n3");
  });

  test("another API group's DaemonSet is left under ignore_daemonsets, and not refused without it", () => {
    const metadata = ownedBy("apps.kruise.io/v1alpha1", "DaemonSet", "edge");
    const spec = { ...tolerant, volumes: [{ name: "run", emptyDir: {} }] };
    const cluster = [nodes(2), app("edge", ["n1"], { kind: "bare", metadata, spec })];
    expect(planOf(cluster, { delete_options: { ignore_daemonsets: true } }).findings).toEqual([]);
    expect(planOf(cluster, { discard_emptydir: ["shop/edge"] }).feasible).toBe(true);
  });

  function guards(namespace: string): Sketch {
    const metadata = { namespace, labels: { app: "guard" } };
    const budget = {
      ...budgetOver("guard", "guard", { minAvailable: 2 }),
      metadata: { name: "guard", namespace },
    };
    return [
      nodes(3),
      app("etcd-guard", ["n1", "n2", "n3"], { kind: "bare", metadata, spec: tolerant }),
      budget,
    ];
  }

  test("OpenShift's guard pods come back, one node at a time", () => {
    const plan = planOf(guards("openshift-etcd"), { force_pods: ["openshift-*/*"], max_unavailable: 3 });
    expect(plan).toMatchObject({ feasible: true, waves: [["n1"], ["n2"], ["n3"]] });
    expect(plan.findings[0]!.message).toContain("OpenShift creates it again");
  });

  test("other ownerless pods do not, and the error says so", () =>
    expect(planOf(guards("shop"), { delete_options: { force: true } }).findings[0]).toMatchObject({
      code: "BudgetExhausted",
      severity: "error",
      message: expect.stringContaining("etcd-guard-0, which nothing recreates"),
    }));
});

describe("all that a roll takes down", () => {
  const ignores = { rules: [{ action: "Ignore", onPodConditions: [{ type: "DisruptionTarget" }] }] };
  const job = (owner: Manifest, budget?: Manifest): Sketch => {
    const [pod, object, ...rest] = app("import", ["n1"], { kind: "Job", owner, budget });
    return [nodes(2), pod!, { ...object, apiVersion: "batch/v1" }, rest];
  };

  const failsOn = (operator: string, code: number) => ({
    action: "FailJob",
    onExitCodes: { operator, values: [code] },
  });

  test.for<[Manifest, string]>([
    [{ backoffLimit: 0 }, "fails for good"],
    [{ backoffLimitPerIndex: 0 }, "its index of the Job fails"],
    [{}, "starts a new pod"],
    [{ podFailurePolicy: { rules: [failsOn("NotIn", 1), ...ignores.rules] } }, "fails for good"],
    [{ podFailurePolicy: { rules: [failsOn("In", 137)] } }, "exit code 137"],
    [{ podFailurePolicy: { rules: [failsOn("In", 42)] } }, "starts a new pod"],
    [{ podFailurePolicy: { rules: [...ignores.rules, failsOn("NotIn", 1)] } }, "starts a new pod"],
    [{ backoffLimit: 2, parallelism: 3 }, "fails for good once 3 of its pods"],
    [{ backoffLimit: 0, podFailurePolicy: ignores }, "starts a new pod"],
  ])("a running Job with %j %s", ([spec, words]) =>
    expect(planOf(job(spec)).findings).toMatchObject([
      {
        code: "JobInterrupted",
        severity: "warning",
        workload: { kind: "Job", name: "import" },
        message: expect.stringContaining(words),
      },
    ]),
  );

  test("a budget that holds a Job's pod blocks only a drain that does not wait for Jobs", () => {
    const cluster = job({}, { maxUnavailable: 0 });
    expect(planOf(cluster, { wait_for_jobs: 0 }).settings?.flags).toEqual(["--wait-for-jobs 30m"]);
    expect(planOf(cluster, { wait_for_jobs: "30m" }).said).toEqual(["warning BudgetManaged import-0 on n1"]);
  });

  test("a pod that pod_selectors leaves is named, unless it is a DaemonSet's", () => {
    const cluster = [nodes(2), app("db", ["n1"]), app("agent", ["n1"], { kind: "DaemonSet" })];
    expect(planOf(cluster, { pod_selectors: ["app=web"] }).findings).toMatchObject([
      { code: "Downtime", object: { name: "db-0" }, node: "n1" },
    ]);
  });

  test("the plan lists what restarts, what is lost and what is surged", () => {
    const spec = { volumes: [{ name: "tmp", emptyDir: {} }] };
    const { impact } = planOf([nodes(2), app("api", ["n1"], { spec })], {
      surge: true,
      discard_emptydir: ["*"],
    });
    expect(impact).toMatchObject({
      restarts: [{ kind: "Deployment", name: "api", pods: 1 }],
      losses: [{ pod: { name: "api-0" }, what: "emptyDir volume tmp" }],
      surges: [{ name: "api", from: 1, to: 2 }],
    });
  });
});

describe("a remedy that works", () => {
  const [pod, deployment, budget] = app("api", ["n1"], { budget: { minAvailable: 1 } }) as [
    Manifest,
    Manifest,
    Manifest,
  ];
  const autoscaler = (maxReplicas: number, metadata = {}) => ({
    kind: "HorizontalPodAutoscaler",
    metadata: { name: "api", namespace: "shop", ...metadata },
    spec: { maxReplicas, scaleTargetRef: { kind: "Deployment", name: "api" } },
  });
  const owned = {
    ...deployment,
    metadata: { ...deployment.metadata, ...ownedBy("a.io/v1", "Shop", "main") },
  };

  test.for<[Sketch, string]>([
    [[deployment, autoscaler(5)], "raise minReplicas of HorizontalPodAutoscaler shop/api to 2"],
    [
      [deployment, autoscaler(1)],
      "raise minReplicas and maxReplicas of HorizontalPodAutoscaler shop/api to 2",
    ],
    [
      [deployment, autoscaler(5, ownedBy("keda.sh/v1alpha1", "ScaledObject", "api"))],
      "raise the least number of replicas in ScaledObject shop/api to 2",
    ],
    [[owned], "ask for 2 replicas in Shop shop/main, which owns shop/api"],
  ])("never scales what another owns (%#)", ([owners, remedy]) => {
    expect(planOf([nodes(2), pod, budget, ...owners]).findings).toMatchObject([
      { remedy: `set surge: true, or ${remedy}` },
    ]);
    expect(planOf([nodes(2), pod, ...owners]).downtime).toMatchObject([
      { remedy: `set surge: true, or ${remedy}` },
    ]);
  });

  test("on one node, the cause is that there is no other", () => {
    const spec = { nodeSelector: { [HOST]: "n1" } };
    const { findings } = planOf([nodes(1), app("db", ["n1"], { spec, budget: { minAvailable: 1 } })]);
    expect(findings.map(({ code }) => code)).toEqual(["BudgetNeverAllows", "NoCapacity"]);
    for (const { message, remedy } of findings) {
      expect(message).toContain("there is no other node");
      expect(remedy).toContain("add a node");
    }
  });

  test("a nodeSelector is not blamed where the other nodes would not take the pod anyway", () => {
    const tainted = node("n2", { spec: { taints: [{ key: "gpu", effect: "NoSchedule" }] } });
    const db = app("db", ["n1"], { spec: { nodeSelector: { [HOST]: "n1" } } });
    const [found] = planOf([node("n1"), tainted, db], onlyN1).findings;
    expect(found!.code).toBe("NoCapacity");
    expect(found!.message).not.toContain("nodeSelector");
  });
});

describe("a remedy that adds a replica", () => {
  const lone = [nodes(2), app("api", ["n1"], { budget: { minAvailable: 1 } })];
  const metadata = { name: "api", namespace: "shop" };

  test("raises the most that a KEDA ScaledObject allows, too", () => {
    const ownerReferences = [{ apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", name: "api" }];
    const autoscaler = {
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata: { ...metadata, ownerReferences },
      spec: { scaleTargetRef: { kind: "Deployment", name: "api" }, maxReplicas: 1 },
    };
    expect(planOf([...lone, autoscaler]).findings[0]!.remedy).toContain("the least and the greatest number");
  });

  test("makes room in a full quota first", () => {
    const quota = { apiVersion: "v1", kind: "ResourceQuota", metadata, spec: { hard: { pods: "1" } } };
    expect(planOf([...lone, quota]).findings[0]!.remedy).toMatch(/quota.* scale Deployment/);
  });
});

test("pods that the roll brings together are not said to be together today", () =>
  expect(
    planOf([nodes(2), app("api", ["n1", "n2"])], { accept: ["Downtime"] }).findings[0]!.message,
  ).toContain("may have moved to"));
