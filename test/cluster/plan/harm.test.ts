import { readFileSync } from "node:fs";
import {
  describe,
  expect,
  temporaryFile,
  test,
  waitFor,
  type Cluster,
  type Manifest,
} from "../../support/index.ts";
import { shippedAccount } from "../../support/rbac.ts";

/** With no option but the nodes, and with the shipped permissions. */
async function planOf(cluster: Cluster, nodes: string[], more: Manifest = {}): Promise<Manifest> {
  const { kubeconfig } = await shippedAccount(cluster, "plan");
  return cluster.runModule("upgrade_plan", { kubeconfig, nodes, ...more });
}

const errorsOf = ({ findings }: Manifest): string[] =>
  findings
    .flatMap(({ severity, code, message }: Manifest) => (severity === "error" ? `${code}: ${message}` : []))
    .sort();

const needing = (cpu: string, more: Manifest = {}): Manifest => ({
  containers: [{ name: "app", image: "app", resources: { requests: { cpu } } }],
  ...more,
});

describe.concurrent("with the shipped permissions, the plan foresees", () => {
  test("that what a new pod names is gone", async ({ cluster }) => {
    const nodes = await cluster.nodes(2);
    const name = cluster.unique("needed");
    const needed = await Promise.all(
      [
        { kind: "ConfigMap", data: { key: "hush" } },
        { kind: "PriorityClass", value: 0 },
        { kind: "RuntimeClass", handler: "runc" },
        { kind: "ServiceAccount" },
      ].map((one) => cluster.create({ ...one, metadata: { name } })),
    );
    await Promise.all([
      cluster.deployment({ volumes: [{ name: "settings", configMap: { name } }] }),
      ...["priorityClassName", "runtimeClassName", "serviceAccountName"].map((field) =>
        cluster.deployment({ podSpec: { [field]: name } }),
      ),
    ]);
    expect(errorsOf(await planOf(cluster, nodes))).toEqual([]);
    expect((await cluster.runCli(["snapshot"])).stdout).not.toContain("hush");

    await Promise.all(needed.map((one) => cluster.delete(one)));

    const [live, { stdout }] = await Promise.all([planOf(cluster, nodes), cluster.runCli(["snapshot"])]);
    expect(errorsOf(live)).toEqual(
      needed.map(({ kind }) =>
        expect.stringMatching(`^ReplacementRefused: .*its ${kind} ${name} does not exist`),
      ),
    );
    const offline = await cluster.runModule("upgrade_plan", {
      nodes,
      snapshot: temporaryFile("snapshot", stdout),
    });
    expect(errorsOf(offline)).toEqual(errorsOf(live));
  });

  test("data left behind, members that must go apart, and a pattern that matches nothing", async ({
    cluster,
  }) => {
    const [canary, ...others] = await cluster.nodes(4);
    await cluster.deployment({ on: canary, volumes: [{ name: "data", hostPath: { path: "/srv/wiki" } }] });
    await cluster.cordon(canary);
    const apart = [{ labelSelector: { matchLabels: { role: "db" } }, topologyKey: "kubernetes.io/hostname" }];
    await cluster.statefulSet({
      replicas: 3,
      labels: { role: "db" },
      podSpec: { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } } },
    });
    await Promise.all([cluster.uncordon(canary), cluster.nodes(2)]);

    const accept = [`DataLeftBehind:${cluster.namespace}/misspelt`];
    const plan = await planOf(cluster, [canary, ...others], { max_unavailable: 3, accept });

    expect(errorsOf(plan)).toEqual([expect.stringMatching(/^DataLeftBehind/)]);
    expect(plan.waves).toHaveLength(4);
    expect(plan.findings).toContainEqual(
      expect.objectContaining({ object: { kind: "Pattern", name: accept[0] } }),
    );
  });

  test("that the scheduler puts a Linux pod on the Windows node", async ({ cluster }) => {
    const linux = await cluster.node();
    const api = await cluster.deployment();
    const windows = await cluster.node({ labels: { "kubernetes.io/os": "windows" } });

    expect(errorsOf(await planOf(cluster, [linux]))).toEqual([
      expect.stringContaining(`${windows} has room`),
    ]);

    await cluster.kubectl(["drain", linux]);
    await waitFor(
      "the pod to be put there",
      async () => (await cluster.podsOf(api))[0]?.spec.nodeName === windows,
    );
  });

  test("that the scheduler preempts pods past their budget", async ({ cluster }) => {
    const high = await cluster.create({
      kind: "PriorityClass",
      metadata: { name: cluster.unique("high") },
      value: 1000,
    });
    const first = await cluster.node();
    await cluster.deployment({ podSpec: needing("12", { priorityClassName: high.metadata.name }) });
    await cluster.node();
    const cache = await cluster.deployment({ replicas: 2, podSpec: needing("6") });
    const budget = await cluster.budget(cache, { minAvailable: 1 });

    const errors = errorsOf(await planOf(cluster, [first]));
    expect(errors[0]).toMatch(`breaks PodDisruptionBudget ${cluster.namespace}/${budget.metadata.name}`);

    await cluster.kubectl(["drain", first]);
    await cluster.waitFor(budget, ({ status }) => status.currentHealthy === 0);
  });
});

test("the plan and the ticket follow pools, and name the Services that go dark", async ({ cluster }) => {
  const excluded = { "node.kubernetes.io/exclude-from-external-load-balancers": "" };
  const [serving, storage] = [
    await cluster.node(),
    await cluster.node({ labels: { ...excluded, kind: "storage" } }),
  ];
  const [db, web] = await Promise.all([
    cluster.statefulSet({ podSpec: { nodeSelector: { kind: "storage" } } }),
    cluster.daemonSet(),
  ]);
  for (const [name, { spec }, type] of [
    ["db", db, "ClusterIP"],
    ["inside", web, "ClusterIP"],
    ["outside", web, "LoadBalancer"],
  ] as const)
    await cluster.create({
      kind: "Service",
      metadata: { name },
      spec: { type, selector: spec.selector.matchLabels, ports: [{ port: 80 }] },
    });
  const { kubeconfig } = await shippedAccount(cluster, "plan");
  const [report, pools] = [temporaryFile("plan.html", ""), '[{"selector": "kind=storage"}]'];

  const run = await cluster.runCli([
    "plan",
    "--kubeconfig",
    kubeconfig,
    "--pools",
    pools,
    "--report",
    report,
    "-o",
    "json",
  ]);

  const plan = run.json();
  expect(plan).toMatchObject({ feasible: true, waves: [[storage], [serving]], canary: storage });
  expect(plan.findings.map(({ code }: Manifest) => code)).not.toContain("Forbidden");
  expect(plan.dark_services).toMatchObject([
    { name: "db", nodes: [storage] },
    { name: "outside", nodes: [serving], why: "its load balancer has no node" },
  ]);
  expect(readFileSync(report, "utf8")).toMatch(/Services that go dark[^]*\/db[^]*\/outside/);
});
