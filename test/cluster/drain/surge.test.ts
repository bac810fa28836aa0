import { command } from "../../../src/options/commands/drain.ts";
import { execute } from "../../../src/run/execute.ts";
import { drainNodes } from "../../../src/steps/drain/drain-nodes.ts";
import { findNodes } from "../../../src/steps/shared/find-node.ts";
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

const SURGE = "slipway.k8s/surge";
/** A drain also patches pods to undo the surges that other tests have abandoned. */
const surging = ({ namespace }: Cluster) => requestTo("PATCH", `/${namespace}/pods/`);

async function singleReplica(cluster: Cluster, options = {}) {
  const [node, other] = await cluster.nodes(2);
  const api = await cluster.deployment({ name: "api", on: node, startMs: 300, ...options });
  return { node, other, api, args: { name: node, surge: true } };
}

/** The Deployment is unchanged, and each of its pods is in a ReplicaSet and has no mark of a surge. */
async function expectAsItBegan(cluster: Cluster, deployment: Manifest) {
  const now = await cluster.get(deployment);
  expect(now.spec).toEqual(deployment.spec);
  const pods = (await cluster.podsOf(deployment)).filter(({ metadata }) => !metadata.deletionTimestamp);
  for (const { metadata } of [now, ...pods])
    expect(Object.keys({ ...metadata.labels, ...metadata.annotations })).not.toContain(SURGE);
  for (const { metadata } of pods) {
    expect(metadata.ownerReferences).toMatchObject([{ kind: "ReplicaSet", controller: true }]);
    expect(metadata.labels).toHaveProperty("pod-template-hash");
  }
}

async function patchesOf(cluster: Cluster) {
  const writes = await cluster.audit.writes();
  return writes.filter(({ verb, namespace }) => verb === "patch" && namespace === cluster.namespace);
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
    expect(await patchesOf(cluster)).toMatchObject([
      {
        resource: "pods",
        body: {
          metadata: {
            resourceVersion: expect.any(String),
            annotations: { [SURGE]: expect.stringContaining(node) },
          },
        },
      },
    ]);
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
  expect(await patchesOf(cluster)).toEqual([]);
});

test.concurrent("a Deployment that its budget keeps up is not surged", async ({ cluster }) => {
  const { api, args } = await singleReplica(cluster, { replicas: 2 });
  await cluster.budget(api, { minAvailable: 1 });

  expect((await cluster.runModule("drain", args)).failed).toBe(false);
  expect(await patchesOf(cluster)).toEqual([]);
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
  [
    "maxSurge",
    (cluster) =>
      singleReplica(cluster, {
        spec: { strategy: { rollingUpdate: { maxSurge: "0%", maxUnavailable: 1 } } },
      }),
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
  expect(await patchesOf(cluster)).toEqual([]);
  await expectAsItBegan(cluster, api);
});

test.concurrent.for<[string, Stage]>([
  ["that is paused", then((cluster, api) => cluster.patch(api, { spec: { paused: true } }))],
  [
    "whose rollout is stuck",
    then(async (cluster, api) => {
      await cluster.patch(api, { spec: { template: { spec: { nodeSelector: { no: "such" } } } } });
      await cluster.waitFor(api, ({ status }) => status.replicas === 2);
    }),
  ],
  [
    "under an autoscaler",
    then((cluster) =>
      cluster.create({
        kind: "HorizontalPodAutoscaler",
        metadata: { name: "api" },
        spec: { maxReplicas: 1, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "api" } },
      }),
    ),
  ],
])("surge keeps up a Deployment %s", async ([, stage], { cluster }) => {
  const { api, args } = await stage(cluster);
  const watcher = await cluster.watch();

  expect(await cluster.runModule("drain", args)).toMatchObject({ failed: false, findings: [] });

  expect((await watcher.seen()).minReady(api)).toBe(1);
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
  expect(result.warnings.join()).toMatch(/Downtime: .*it was its workload's last available pod/);
  await expectAsItBegan(cluster, api);
});

test.concurrent("a surge that worked is reported, although the next is taken back", async ({ cluster }) => {
  const [node] = await Promise.all([cluster.node(), cluster.node({ capacity: { cpu: "700m" } })]);
  const api = await cluster.deployment({ name: "api", on: node, replicas: 2, requests: { cpu: "500m" } });
  await cluster.budget(api, { minAvailable: 2 });

  const stop = new AbortController();
  const { result } = await execute(
    command,
    async (context, args) =>
      drainNodes(context, await findNodes(context, [node], undefined), args, { together: true }),
    { name: node, surge: true, kubeconfig: cluster.writeKubeconfig() },
    {
      signal: stop.signal,
      onProgress: (one) => JSON.stringify(one).includes("nowhere to land") && stop.abort(),
    },
  );

  expect(result.by_node).toMatchObject([{ drained: false, surges: [{ name: "api" }] }]);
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

test.concurrent(
  "check mode does not promise a node to a successor that must keep away from others",
  async ({ cluster }) => {
    const apart = [{ labelSelector: { matchLabels: { app: "api" } }, topologyKey: "kubernetes.io/hostname" }];
    const podSpec = {
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
    };
    const { api, args } = await singleReplica(cluster, { replicas: 2, podSpec });
    await cluster.budget(api, { minAvailable: 2 });

    const { warnings = [] } = await cluster.runModule("drain", args, { check: true });

    expect(warnings.join()).toMatch(/NotChecked.*api.*its rules about other pods/);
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

test.concurrent("a GitOps tool that keeps the count does not undo a surge", async ({ cluster, proxy }) => {
  const { api, args } = await singleReplica(cluster);
  const watcher = await cluster.watch();
  proxy.after(requestTo("PATCH", "/namespaces/"), () => cluster.patch(api, { spec: { replicas: 1 } }));
  let evicted: Manifest[] = [];
  proxy.before(anyEviction, async () => (evicted = await cluster.podsOn(args.name)));

  expect((await cluster.runModule("drain", { ...args, kubeconfig: proxy.kubeconfig })).failed).toBe(false);

  expect((await watcher.seen()).minReady(api)).toBe(1);
  // A pod without any owner would be pruned.
  expect(evicted).toMatchObject([{ metadata: { ownerReferences: [{ uid: api.metadata.uid }] } }]);
  expect((await cluster.get(api)).metadata.generation).toBe(api.metadata.generation);
});

test.concurrent("a surge whose reply was lost is made once", async ({ cluster, proxy }) => {
  const { api, args } = await singleReplica(cluster);
  const watcher = await cluster.watch();
  proxy.loseReply(surging(cluster));

  expect((await cluster.runModule("drain", { ...args, kubeconfig: proxy.kubeconfig })).failed).toBe(false);

  expect((await watcher.seen()).minReady(api)).toBe(1);
  expect(await patchesOf(cluster)).toHaveLength(1);
  await expectAsItBegan(cluster, api);
});

test.concurrent.for(["a drain with surge", "a drain without it", "a drain of another node", "an uncordon"])(
  "after a kill, %s leaves no surge",
  async (next, { cluster, proxy }) => {
    const { api, args } = await singleReplica(cluster);
    await cluster.budget(api, { minAvailable: 1 });
    const watcher = await cluster.watch();
    const killed = cluster.runCli(["drain", args.name, "--surge", "--kubeconfig", proxy.kubeconfig]);
    proxy.after(surging(cluster), () => killed.kill());
    await killed;
    expect(await cluster.podsOn(args.name)).toMatchObject([{ metadata: { labels: { [SURGE]: "true" } } }]);
    if (next.endsWith("another node")) {
      await cluster.uncordon(args.name);
      args.name = await cluster.node();
    }

    const state = next === "an uncordon" ? "uncordon" : "drain";
    expect(
      (await cluster.runModule("drain", { ...args, state, surge: !next.endsWith("without it") })).failed,
    ).toBe(false);

    await cluster.settled(api);
    expect((await watcher.seen()).minReady(api)).toBe(1);
    await expectAsItBegan(cluster, api);
  },
);

test.concurrent.for([
  [2, 1],
  [3, 3],
])(
  "a surge that an earlier release left is undone: %i replicas become %i",
  async ([replicas, after], { cluster }) => {
    const { node, api } = await singleReplica(cluster);
    await cluster.cordon(node);
    const record = JSON.stringify({ version: 1, node, from: 1, to: 2 });
    await cluster.patch(api, {
      metadata: { labels: { [SURGE]: "true" }, annotations: { [SURGE]: record } },
      spec: { replicas },
    });
    const watcher = await cluster.watch();

    expect((await cluster.runModule("drain", { name: node, surge: true })).failed).toBe(false);

    expect((await watcher.seen()).minReady(api)).toBeGreaterThan(0);
    await expectAsItBegan(cluster, { ...api, spec: { ...api.spec, replicas: after } });
  },
);
