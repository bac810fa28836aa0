import { command } from "../../../src/options/commands/drain.ts";
import { execute } from "../../../src/run/execute.ts";
import { drainNodes } from "../../../src/steps/drain/drain-nodes.ts";
import { podsThatShouldHaveGone } from "../../../src/steps/drain/left-behind.ts";
import { findNodes } from "../../../src/steps/shared/find-node.ts";
import type { Manifest } from "../../sandbox/api.ts";
import { expect, test, type Cluster } from "../../support/index.ts";
import { CloudNativePg } from "../../support/operators/cloudnative-pg.ts";
import { Longhorn } from "../../support/operators/longhorn.ts";
import { codesOf } from "../../support/results.ts";

const tolerant = { tolerations: [{ operator: "Exists" }] };
const owner = (apiVersion: string, kind: string): Manifest => ({
  apiVersion,
  kind,
  metadata: { name: "owner", uid: "00000000-0000-0000-0000-000000000001" },
});

/** The plan, check mode and then the drain itself. */
async function allThree(cluster: Cluster, name: string, args: Manifest = {}) {
  const [planned, checked] = await Promise.all([
    cluster.runModule("upgrade_plan", { nodes: [name], ...args }),
    cluster.runModule("drain", { name, ...args }, { check: true }),
  ]);
  return [planned, checked, await cluster.runModule("drain", { name, ...args })] as const;
}

/** As `allThree`, for a drain that would wait for ever: it is stopped once it has shown these words. */
async function allThreeUntil(cluster: Cluster, words: string, node: string, ...flags: string[]) {
  const run = (...command: string[]) => cluster.runCli([...command, node, ...flags, "--output", "json"]);
  const foreseen = await Promise.all([run("plan"), run("drain", "--check")]);
  const drain = run("drain");
  await drain.waitForOutput(words);
  drain.signal("SIGINT");
  return [...foreseen, await drain].map((ended) => ended.json());
}

const errorsOf = (results: readonly Manifest[]) =>
  results.map((result) => [...new Set(codesOf(result as any))]);
const thrice = (codes: string[]) => [codes, codes, codes];

async function failingBudget(cluster: Cluster, matchLabels: Manifest): Promise<void> {
  const spec = { maxUnavailable: 1, selector: { matchLabels } };
  const budget = await cluster.create({ kind: "PodDisruptionBudget", metadata: { name: "keep" }, spec });
  await cluster.waitFor(budget, ({ status }) => status.conditions?.[0]?.reason === "SyncFailed");
}

test.concurrent(
  "all three see that a budget over an owner without scale never allows",
  async ({ cluster }) => {
    const nodes = await cluster.nodes(2);
    const labels = { app: "vm" };
    await Promise.all(
      nodes.map((on) => cluster.pod({ on, labels, owner: owner("example.com/v1", "Machine") })),
    );
    await failingBudget(cluster, labels);

    const results = await allThree(cluster, nodes[0], { fail_fast: true });

    expect(errorsOf(results)).toEqual(thrice(["BudgetNeverAllows"]));
    expect(results[2].changed).toBe(false);
    const accept = [`BudgetNeverAllows:${cluster.namespace}/keep`];
    const checked = await cluster.runModule(
      "drain",
      { name: nodes[0], fail_fast: true, accept },
      { check: true },
    );
    expect(checked).toMatchObject({ failed: false, pods: [{ outcome: "would_evict" }] });
  },
);

test.concurrent(
  "a finished Job's pod blocks a budget on other nodes, until its own is drained",
  async ({ cluster }) => {
    const [first, second] = await cluster.nodes(3);
    const labels = { tier: "shop" };
    const [job] = await Promise.all([
      cluster.job({ on: second, labels, finishes: { phase: "Succeeded" }, wait: false }),
      ...[first, second].map((on) => cluster.deployment({ on, labels })),
    ]);
    await cluster.waitFor(job, ({ status }) => status.succeeded);
    await failingBudget(cluster, labels);

    expect(errorsOf(await allThreeUntil(cluster, "cannot be worked out", first))).toEqual(
      thrice(["BudgetNeverAllows"]),
    );
    expect(await cluster.runModule("upgrade_plan", { nodes: [first, second] })).toMatchObject({
      feasible: true,
      waves: [[second], [first]],
    });
    expect(errorsOf(await allThree(cluster, second))).toEqual(thrice([]));
    expect(await cluster.runModule("drain", { name: first })).toMatchObject({ failed: false });
  },
);

test.concurrent("ownerless pods use their budget up for good", async ({ cluster }) => {
  const on = await cluster.node();
  const [pod] = await Promise.all([1, 2].map(() => cluster.pod({ on, labels: { app: "bare" } })));
  await cluster.budget(pod!, { minAvailable: 1 });

  const results = await allThreeUntil(
    cluster,
    "which nothing recreates",
    on,
    "--force-pods",
    `${cluster.namespace}/*`,
  );

  expect(errorsOf(results)).toEqual(thrice(["BudgetExhausted"]));
  expect(results[1]!.pods.map(({ outcome }: Manifest) => outcome).sort()).toEqual(["blocked", "would_evict"]);
});

test.concurrent(
  "a budget has room again once the drain has replaced its lone unready pod",
  async ({ cluster }) => {
    const [on] = await cluster.nodes(2);
    const budget = await cluster.budget(await cluster.deployment({ on, replicas: 3 }), { maxUnavailable: 1 });
    const [sick] = await cluster.list("Pod");
    await cluster.behave(sick!, { state: "unready" });
    await cluster.waitFor(budget, ({ status }) => status.currentHealthy === 2);

    const results = await allThree(cluster, on);

    expect(errorsOf(results)).toEqual(thrice([]));
    for (const { warnings } of results.slice(0, 2))
      expect(warnings).toContainEqual(expect.stringMatching(`BudgetExhausted: .*${sick!.metadata.name}`));
  },
);

const hasFailed = ({ status }: Manifest) =>
  status.conditions?.some(({ type }: Manifest) => type === "Failed");

test.concurrent.for<[string, (cluster: Cluster, on: string) => Promise<Manifest>]>([
  ["a Job with no retry", (cluster, on) => cluster.job({ on, spec: { backoffLimit: 0 } })],
  [
    "a workflow's pod",
    (cluster, on) =>
      cluster.pod({
        on,
        owner: owner("example.com/v1", "Workflow"),
        podSpec: { restartPolicy: "OnFailure" },
      }),
  ],
  [
    "an ownerless pod that runs once",
    (cluster, on) => cluster.pod({ on, podSpec: { restartPolicy: "Never" } }),
  ],
])("%s is waited for, and never evicted without consent", async ([, create], { cluster }) => {
  const [on] = await cluster.nodes(2);
  await create(cluster, on);

  const [planned, checked, drained] = await allThree(cluster, on, { wait_for_jobs: 1 });

  for (const { failed, warnings } of [planned, checked])
    expect([failed, warnings.join()]).toEqual([
      false,
      expect.stringMatching(/JobInterrupted: .*stops if it still runs/),
    ]);
  expect(drained).toMatchObject({
    failed: true,
    msg: expect.stringMatching(/add JobInterrupted:\S+ to accept/),
  });
  expect(await cluster.audit.evictions()).toEqual([]);

  const waiting = cluster.runCli(["drain", on]);
  await waiting.waitForOutput("JobInterrupted");
  const [pod] = await cluster.podsOn(on);
  await cluster.behave(pod!, { finishes: { phase: "Succeeded" } });
  expect((await waiting).status).toBe(0);
});

test.concurrent.for<[Manifest, string]>([
  [{ accept: ["JobInterrupted:*/import"] }, "out of accept"],
  [{ delete_options: { force: true } }, "wait_for_jobs"],
])(
  "with %j, a Job is given up at once, and named before and after",
  async ([consent, remedy], { cluster }) => {
    const [on] = await cluster.nodes(2);
    const job = await cluster.job({ name: "import", on, spec: { backoffLimit: 0 } });

    for (const { failed, warnings } of await allThree(cluster, on, consent))
      expect([failed, warnings.join("\n")]).toEqual([
        false,
        expect.stringMatching(`JobInterrupted: .*import\\b.*fails for good.*${remedy}`),
      ]);
    await cluster.waitFor(job, hasFailed);
  },
);

test.concurrent("a Job is not evicted once the wait has used up its tries", async ({ cluster }) => {
  const [on] = await cluster.nodes(2);
  const job = await cluster.job({ on, spec: { backoffLimit: 1 } });

  const drain = cluster.runCli(["drain", on, "--wait-for-jobs", "3s"]);
  await drain.waitForOutput("allowed to finish");
  await cluster.patch(job, { spec: { backoffLimit: 0 } });

  expect((await drain).status).toBe(1);
  expect(await cluster.audit.evictions()).toEqual([]);
});

const claimOfOwn = {
  spec: {
    accessModes: ["ReadWriteOnce"],
    storageClassName: "none",
    resources: { requests: { storage: "1Gi" } },
  },
};

test.concurrent.for<[string, string, (cluster: Cluster, on: string) => Promise<unknown>]>([
  [
    "a hostPath",
    "DataLeftBehind",
    (cluster, on) =>
      cluster.deployment({ name: "wiki", on, volumes: [{ name: "data", hostPath: { path: "/srv/wiki" } }] }),
  ],
  [
    "a hostPath behind a claim",
    "DataLeftBehind",
    async (cluster, on) => {
      await cluster.pvc({ name: "data", volume: await cluster.pv({ type: "hostPath" }) });
      await cluster.deployment({ name: "wiki", on, claims: ["data"] });
    },
  ],
  [
    "an ephemeral volume",
    "LocalData",
    (cluster, on) =>
      cluster.pod({
        name: "wiki",
        on,
        state: "untouched",
        owner: owner("example.com/v1", "Wiki"),
        volumes: [{ name: "data", ephemeral: { volumeClaimTemplate: claimOfOwn } }],
      }),
  ],
])("the data in %s needs consent by name", async ([, code, create], { cluster }) => {
  const [on] = await cluster.nodes(2);
  await create(cluster, on);
  const args = { delete_options: { delete_emptydir_data: true, force: true, terminate_grace_period: 0 } };

  const refused = await allThree(cluster, on, { ...args, accept: [`${code}:*/other`] });
  expect(errorsOf(refused)).toEqual(thrice([code]));
  expect(refused[2].changed).toBe(false);

  const accepted = await allThree(cluster, on, { ...args, accept: [`${code}:*/wiki`] });
  expect(accepted.map(({ failed }) => failed)).toEqual([false, false, false]);
});

test.concurrent(
  "what is nobody's data needs no consent, nor does data whose pod stays with it",
  async ({ cluster }) => {
    const [on] = await cluster.nodes(2);
    const mounting = (hostPath: Manifest, mount: Manifest = {}, podSpec: Manifest = {}) => {
      const volumeMounts = [{ name: "host", mountPath: "/host", ...mount }];
      const containers = [{ name: "app", image: "app", volumeMounts }];
      return cluster.deployment({
        on,
        volumes: [{ name: "host", hostPath }],
        podSpec: { containers, ...podSpec },
      });
    };
    await Promise.all([
      mounting({ path: "/srv/agent", type: "Socket" }),
      mounting({ path: "/srv/wiki/logs" }),
      mounting({ path: "/etc/ssl" }),
      mounting({ path: "/srv/wiki" }, { readOnly: true }),
      mounting({ path: "/srv/wiki" }, { mountPath: "/var/crash" }),
      mounting({ path: "/srv/wiki" }, {}, { nodeSelector: { "kubernetes.io/hostname": on } }),
    ]);

    expect(errorsOf(await allThree(cluster, on))).toEqual(thrice([]));
    expect(await cluster.podsOn(on)).toEqual([]);
  },
);

test.concurrent("an ownerless pod has one code in all three", async ({ cluster }) => {
  const [on] = await cluster.nodes(2);
  await cluster.pod({ on });

  expect(errorsOf(await allThree(cluster, on))).toEqual(thrice(["UnmanagedPod"]));
});

test.concurrent(
  "accept is consent to an emptyDir and to an ownerless pod, in all three",
  async ({ cluster }) => {
    const [on] = await cluster.nodes(2);
    await cluster.pod({ on, name: "debug", volumes: [{ name: "tmp", emptyDir: {} }] });

    const results = await allThree(cluster, on, { accept: ["LocalData:*/debug", "UnmanagedPod:*/debug"] });

    expect(results.map(({ failed }) => failed)).toEqual([false, false, false]);
    expect(await cluster.podsOn(on)).toEqual([]);
  },
);

test.concurrent("consent covers the workloads that it names, and no other", async ({ cluster }) => {
  const [on] = await cluster.nodes(2);
  const volumes = [{ name: "data", emptyDir: {} }];
  await Promise.all([
    ...["metrics", "redis"].map((name) => cluster.deployment({ name, on, volumes })),
    cluster.pod({ on, name: "debug" }),
    cluster.pod({ on, name: "edge", owner: owner("example.com/v1", "DaemonSet"), podSpec: tolerant }),
  ]);
  const { namespace } = cluster;
  const given = [on, "--ignore-daemonsets", "--discard-emptydir", `${namespace}/metrics`];

  const [refused, planned] = await Promise.all([
    cluster.runCli(["drain", ...given]),
    cluster.runCli(["plan", ...given]),
  ]);
  const pasted = planned.stdout.split("For this command, add:")[1]!.replaceAll("\\", "").trim().split(/\s+/);
  const drained = await cluster.runCli(["drain", ...given, ...pasted]);

  expect(refused.stdout).toContain(`Remedy: pass --discard-emptydir ${namespace}/redis`);
  expect(pasted).toEqual(["--discard-emptydir", `${namespace}/redis`, "--force-pods", `${namespace}/debug`]);
  expect(drained.status).toBe(0);
  expect((await cluster.podsOn(on)).map(({ metadata }) => metadata.name)).toEqual(["edge"]);
});

test.concurrent.for([
  ["its budget allows that", { maxUnavailable: 1 }, 1, []],
  ["its budget would break", { minAvailable: 1 }, 2, ["PodReturns"]],
] as const)("a pod that returns is left only if %s", async ([, budget, replicas, errors], { cluster }) => {
  const node = await cluster.node();
  await cluster.budget(await cluster.deployment({ replicas, podSpec: tolerant }), budget);

  const results = await allThree(cluster, node, { timeout: 30 });

  expect(results.map(({ failed }) => failed)).toEqual(Array(3).fill(errors.length > 0));
  for (const result of results)
    expect(codesOf(result, errors.length > 0 ? "error" : "warning")).toContain("PodReturns");
});

test.concurrent(
  "a VM that cannot migrate ends the drain at once, and one that migrates is waited for",
  async ({ cluster }) => {
    const on = await cluster.node();
    await cluster.pod({
      on,
      labels: { "kubevirt.io": "virt-launcher" },
      owner: owner("example.com/v1", "Machine"),
    });
    let message = "Eviction triggered evacuation of VMI";
    await cluster.evictionWebhook(() => ({ code: 429, message }));

    const drain = cluster.runCli(["drain", on]);
    await drain.waitForOutput("BudgetManaged: KubeVirt is moving it");
    message = "VMI vm is configured with an eviction strategy but is not live-migratable";

    expect(await drain).toMatchObject({ status: 1, stdout: expect.stringContaining("evictionStrategy") });
  },
);

test("nodes that are drained together each get their own answer", async ({ cluster }) => {
  const [first, second, refused] = await cluster.nodes(4);
  const pinned = { ...tolerant, nodeSelector: { "kubernetes.io/hostname": first } };
  const [web] = await Promise.all([
    cluster.deployment({ name: "web", on: [first, second], replicas: 2, startMs: 300 }),
    cluster.deployment({ name: "api", on: second }),
    cluster.deployment({ name: "network", podSpec: pinned }),
    cluster.pod({ name: "debug", on: refused }),
  ]);
  await cluster.budget(web, { name: "web", maxUnavailable: 1 });
  const broken = await cluster.deployment({ name: "broken", replicas: 0 });
  const record = { "slipway.k8s/surge": "true" };
  await cluster.patch(broken, { metadata: { labels: record, annotations: record } });
  const progress: string[] = [];

  const { result } = await execute(
    command,
    async (context, args) => {
      const nodes = await findNodes(context, args.nodes, undefined);
      const drained = await drainNodes(context, nodes, args, { together: true });
      const left = await Promise.all(
        nodes.map(async (node) =>
          podsThatShouldHaveGone(context, node, await cluster.podsOn(node.metadata.name), args),
        ),
      );
      return { ...drained, left: left.map((pods) => pods.map(({ metadata }) => metadata.name)) };
    },
    { nodes: [first, second, refused], surge: true, timeout: 40, kubeconfig: cluster.writeKubeconfig() },
    { onProgress: (one) => progress.push(JSON.stringify(one)) },
  );

  expect(result.by_node).toMatchObject([
    { node: first, drained: true },
    { node: second, drained: true, surges: [{ name: "api", from: 1, to: 2 }] },
    { node: refused, drained: false, evicted: [], findings: [{ code: "UnmanagedPod" }] },
  ]);
  expect(result.by_node![1]!.evicted).toMatchObject(Array(2).fill({ stop_seconds: expect.any(Number) }));
  expect(result.left).toEqual([[], [], expect.arrayContaining(["debug"])]);
  expect(result.warnings.join()).toContain(`SurgeLeft: Deployment ${cluster.namespace}/broken`);
  expect(progress.join()).toContain(`draining ${first}, ${second}`);
  expect(await cluster.isCordoned(refused)).toBe(false);
});

test("fail_fast waits for Longhorn and CloudNativePG, and stops at a lone instance", async ({ cluster }) => {
  const nodes = await cluster.nodes(3);
  const [, database] = await Promise.all([
    Longhorn.start(cluster, { nodes }),
    CloudNativePg.start(cluster, { instances: 2, on: ["node1", "node2"] }),
  ]);
  await CloudNativePg.start(cluster, { name: "lone", instances: 1, on: ["node3"] });
  const args = { fail_fast: true, discard_emptydir: ["*"], timeout: 30 };

  const lone = await allThree(cluster, "node3", args);
  const results = await allThree(cluster, "node1", args);

  expect(errorsOf(lone)).toEqual(thrice(["BudgetNeverAllows"]));
  expect(lone[2].msg).toContain("spec.enablePDB: false");
  expect(results.map(({ failed }) => failed)).toEqual([false, false, false]);
  expect(codesOf(results[1], "warning")).toEqual(["BudgetManaged", "BudgetManaged"]);
  expect(database.switchovers).toBe(1);
});

test("a primary does not switch over to a replica on a cordoned node", async ({ cluster }) => {
  const [primary, replica] = await cluster.nodes(3);
  const database = await CloudNativePg.start(cluster, { instances: 2, on: [primary, replica] });
  await cluster.cordon(replica);

  const results = await allThreeUntil(cluster, "not cordoned", primary, "--discard-emptydir", "*");

  expect(errorsOf(results)).toEqual(thrice(["BudgetExhausted"]));
  for (const { findings } of results)
    expect(findings).toContainEqual(expect.objectContaining({ remedy: `uncordon ${replica}` }));
  expect(database.switchovers).toBe(0);
});
