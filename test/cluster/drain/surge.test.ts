import {
  anyEviction,
  eventually,
  expect,
  kubelet,
  requestTo,
  test,
  type Cluster,
  type Manifest,
} from "../../support/index.ts";
import { codesOf } from "../../support/results.ts";

const SURGE = "slipway.k8s/surge";
const scaling = requestTo("PATCH", "/deployments/");

async function singleReplica(cluster: Cluster, options = {}) {
  const [node, other] = await cluster.nodes(2);
  const api = await cluster.deployment({ name: "api", on: node, startMs: 300, ...options });
  return { node, other, api, args: { name: node, surge: true } };
}

async function expectAsItBegan(cluster: Cluster, deployment: Manifest) {
  const { spec, metadata } = await cluster.get(deployment);
  expect(spec).toEqual(deployment.spec);
  expect([...Object.keys(metadata.labels), ...Object.keys(metadata.annotations)]).not.toContain(SURGE);
}

test.concurrent(
  "a single replica under minAvailable 1, on which kubectl times out, drains with no downtime",
  async ({ cluster }) => {
    const { node, api, args } = await singleReplica(cluster);
    await cluster.budget(api, { minAvailable: 1 });
    const watcher = await cluster.watch();
    expect((await cluster.kubectl(["drain", node, "--timeout=2s"])).stderr).toContain(
      "global timeout reached",
    );

    cluster.audit.mark();
    const checked = await cluster.runModule("drain", args, { check: true });
    expect(checked).toMatchObject({
      failed: false,
      pods: [{ outcome: "would_evict", reason: expect.stringContaining("extra replica") }],
    });
    expect(await cluster.audit.writes()).toEqual([]);
    const result = await cluster.runModule("drain", args);

    expect(result).toMatchObject({
      failed: false,
      pods: [{ outcome: "evicted", reason: "after its Deployment had an extra replica" }],
    });
    await cluster.settled(api);
    expect((await watcher.seen()).minReady(api)).toBe(1);
    await expectAsItBegan(cluster, api);
    const [first] = (await cluster.audit.writes()).filter(({ resource }) => resource === "deployments");
    expect(first!.body).toMatchObject({
      metadata: {
        resourceVersion: expect.any(String),
        annotations: { [SURGE]: expect.stringContaining(node) },
      },
      spec: { replicas: 2 },
    });
  },
);

test.concurrent.for([
  ["one replica and no budget", 1, undefined, 1],
  ["two replicas on the node and no budget", 2, undefined, 1],
  ["two replicas that must both stay", 2, 2, 2],
] as const)("surge keeps up %s", async ([, replicas, minAvailable, least], { cluster }) => {
  const { api, args } = await singleReplica(cluster, { replicas });
  if (minAvailable) await cluster.budget(api, { minAvailable });
  const watcher = await cluster.watch();

  expect((await cluster.runModule("drain", args)).failed).toBe(false);

  await cluster.settled(api);
  expect((await watcher.seen()).minReady(api)).toBe(least);
  await expectAsItBegan(cluster, api);
});

test.concurrent("a Deployment that stays up without it is not surged", async ({ cluster }) => {
  const { api, args } = await singleReplica(cluster, { replicas: 2 });
  const [moved] = await cluster.podsOf(api);
  await cluster.cordon(args.name);
  await cluster.remove(moved!);
  await cluster.settled(api);

  expect((await cluster.runModule("drain", args)).pods).toMatchObject([{ outcome: "evicted" }]);
  expect((await cluster.audit.writes()).map(({ resource }) => resource)).not.toContain("deployments");
});

test.concurrent("a Deployment that its budget keeps up is not surged", async ({ cluster }) => {
  const { api, args } = await singleReplica(cluster, { replicas: 2 });
  await cluster.budget(api, { minAvailable: 1 });

  expect((await cluster.runModule("drain", args)).failed).toBe(false);
  expect((await cluster.audit.writes()).map(({ resource }) => resource)).not.toContain("deployments");
});

type Stage = (cluster: Cluster) => Promise<{ api: Manifest; args: Manifest }>;
const then =
  (change: (cluster: Cluster, api: Manifest, other: string) => Promise<unknown>, options = {}): Stage =>
  async (cluster) => {
    const { api, other, args } = await singleReplica(cluster, options);
    await change(cluster, api, other);
    return { api: await cluster.get(api), args };
  };

test.concurrent.for<[string, Stage]>([
  [
    "ReadWriteOnce",
    async (cluster) => {
      await cluster.pvc({ name: "data", volume: await cluster.pv({ type: "nfs" }) });
      return singleReplica(cluster, { claims: ["data"] });
    },
  ],
  ["Recreate", (cluster) => singleReplica(cluster, { spec: { strategy: { type: "Recreate" } } })],
  ["paused", then((cluster, api) => cluster.patch(api, { spec: { paused: true } }))],
  [
    "not finished",
    then(async (cluster, api) => {
      await cluster.patch(api, { spec: { template: { spec: { nodeSelector: { no: "such" } } } } });
      await cluster.waitFor(api, ({ status }) => status.replicas === 2);
    }),
  ],
  [
    "autoscaler",
    then((cluster) =>
      cluster.create({
        kind: "HorizontalPodAutoscaler",
        metadata: { name: "api" },
        spec: { maxReplicas: 1, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "api" } },
      }),
    ),
  ],
  ["would not satisfy", then((cluster, api) => cluster.budget(api, { maxUnavailable: 0 }))],
  ["nowhere to land", then((cluster, _api, other) => cluster.cordon(other))],
])("surge is declined: %s", async ([reason, stage], { cluster }) => {
  const { api, args } = await stage(cluster);

  const result = await cluster.runModule("drain", {
    ...args,
    timeout: reason === "would not satisfy" ? 5 : 30,
  });

  expect(result.findings).toContainEqual(
    expect.objectContaining({ code: "SurgeDeclined", message: expect.stringContaining(reason) }),
  );
  expect((await cluster.audit.writes()).map(({ resource }) => resource)).not.toContain("deployments");
  await expectAsItBegan(cluster, api);
});

test.concurrent("a surge that was declined is not offered as the remedy", async ({ cluster }) => {
  const { api, args } = await singleReplica(cluster, { spec: { strategy: { type: "Recreate" } } });
  await cluster.budget(api, { minAvailable: 1 });

  expect((await cluster.runModule("drain", args, { check: true })).findings).toMatchObject([
    { code: "BudgetNeverAllows", remedy: `scale Deployment ${cluster.namespace}/api to 2` },
    { code: "SurgeDeclined" },
  ]);
});

test.concurrent("an extra replica that the scheduler has no room for is taken back", async ({ cluster }) => {
  const [node] = await Promise.all([cluster.node(), cluster.node({ capacity: { cpu: "100m" } })]);
  const api = await cluster.deployment({ on: node, requests: { cpu: "500m" } });

  const checked = await cluster.runModule("drain", { name: node, surge: true }, { check: true });
  const result = await cluster.runModule("drain", { name: node, surge: true });

  expect(checked.warnings.join()).toMatch(/SurgeDeclined.*no other node has room/);
  expect(result.warnings.join()).toMatch(/SurgeDeclined.*nowhere to land.*Insufficient cpu/);
  await expectAsItBegan(cluster, api);
});

test.concurrent(
  "check mode warns that other evicted pods may take the extra replica's room",
  async ({ cluster }) => {
    const [node] = await Promise.all([cluster.node(), cluster.node({ capacity: { cpu: "1" } })]);
    await cluster.deployment({ name: "api", on: node, requests: { cpu: "500m" } });
    const check = async () =>
      (await cluster.runModule("drain", { name: node, surge: true }, { check: true })).warnings?.join() ?? "";
    expect(await check()).not.toContain("SurgeDeclined");

    await cluster.deployment({ name: "rival", on: node, requests: { cpu: "700m" } });

    expect(await check()).toMatch(/SurgeDeclined.*api.*may take the last room/);
  },
);

test.concurrent.for(["quota", "PodSecurity"])(
  "check mode foresees that %s refuses the extra replica",
  async (cause, { cluster }) => {
    const { api, args } = await singleReplica(cluster);
    await cluster.budget(api, { minAvailable: 1 });
    if (cause === "quota") {
      const quota = await cluster.create({
        kind: "ResourceQuota",
        metadata: { name: "one" },
        spec: { hard: { pods: "1" } },
      });
      await eventually(async () => expect((await cluster.get(quota)).status.used?.pods).toBe("1"));
    } else
      await cluster.patch(["Namespace", cluster.namespace], {
        metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
      });

    const checked = await cluster.runModule("drain", args, { check: true });
    const result = await cluster.runModule("drain", { ...args, timeout: 15 });

    for (const { failed, findings } of [checked, result])
      expect([failed, findings]).toEqual([
        true,
        expect.arrayContaining([
          expect.objectContaining({ code: "BudgetNeverAllows" }),
          expect.objectContaining({
            code: "SurgeDeclined",
            message: expect.stringMatching(new RegExp(cause, "i")),
          }),
        ]),
      ]);
    await expectAsItBegan(cluster, api);
  },
);

test.concurrent(
  "a surge whose replica never starts is undone, and the old pod stays",
  async ({ cluster }) => {
    const { node, other, api } = await singleReplica(cluster);
    await kubelet.affectPods({ node: other }, { state: "crash-loop" });
    const watcher = await cluster.watch();

    const drain = cluster.runCli(["drain", node, "--surge", "-o", "json"]);
    await drain.waitForOutput("crashes");
    drain.signal("SIGTERM");

    expect((await drain).json()).toMatchObject({
      failed: true,
      changed: true,
      pods: [{ outcome: "blocked", reason: expect.stringContaining("crashes") }],
    });
    expect((await watcher.seen()).minReady(api)).toBe(1);
    await expectAsItBegan(cluster, api);
  },
);

test.concurrent("a count that someone else set meanwhile is kept", async ({ cluster, proxy }) => {
  const { api, args } = await singleReplica(cluster);
  proxy.before(anyEviction, () => cluster.patch(api, { spec: { replicas: 4 } }));

  expect((await cluster.runModule("drain", { ...args, kubeconfig: proxy.kubeconfig })).failed).toBe(false);

  await expectAsItBegan(cluster, { ...api, spec: { ...api.spec, replicas: 4 } });
});

test.concurrent(
  "when a GitOps tool puts the count back, the drain stops and says so",
  async ({ cluster, proxy }) => {
    const { api, args } = await singleReplica(cluster);
    proxy.after(scaling, () => cluster.patch(api, { spec: { replicas: 1 } }));

    const result = await cluster.runModule("drain", { ...args, kubeconfig: proxy.kubeconfig });

    expect([result.failed, codesOf(result)]).toEqual([true, ["SurgeReverted"]]);
    expect(await cluster.audit.evictions()).toEqual([]);
    await expectAsItBegan(cluster, api);
  },
);

test.concurrent("a surge whose reply was lost is made once", async ({ cluster, proxy }) => {
  const { api, args } = await singleReplica(cluster);
  proxy.loseReply(scaling);

  expect((await cluster.runModule("drain", { ...args, kubeconfig: proxy.kubeconfig })).failed).toBe(false);

  const writes = (await cluster.audit.writes()).filter(({ resource }) => resource === "deployments");
  expect(writes.map(({ body }) => body!.spec.replicas)).toEqual([2, 1]);
  await expectAsItBegan(cluster, api);
});

test.concurrent.for([true, false])(
  "after a kill, the next run (surge: %s) undoes the surge",
  async (surge, { cluster, proxy }) => {
    const { api, args } = await singleReplica(cluster);
    await cluster.budget(api, { minAvailable: 1 });
    const watcher = await cluster.watch();
    const killed = cluster.runCli(["drain", args.name, "--surge", "--kubeconfig", proxy.kubeconfig]);
    proxy.after(scaling, () => killed.kill());
    await killed;
    expect((await cluster.get(api)).spec.replicas).toBe(2);

    expect((await cluster.runModule("drain", { ...args, surge })).failed).toBe(false);

    await cluster.settled(api);
    expect((await watcher.seen()).minReady(api)).toBe(1);
    await expectAsItBegan(cluster, api);
  },
);
