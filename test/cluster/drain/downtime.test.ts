import { command } from "../../../src/options/commands/drain.ts";
import { execute } from "../../../src/run/execute.ts";
import { drainNodes, type DrainManner } from "../../../src/steps/drain/drain-nodes.ts";
import { findNodes } from "../../../src/steps/shared/find-node.ts";
import { isReady } from "../../sandbox/api.ts";
import {
  anyEviction,
  expect,
  kubelet,
  test,
  waitFor,
  type Cluster,
  type Manifest,
} from "../../support/index.ts";

/** Drains nodes as a roll's wave does. */
async function drainWave(cluster: Cluster, nodes: string[], manner: DrainManner = {}, args: Manifest = {}) {
  const { result } = await execute(
    command,
    async (context, given: any) =>
      drainNodes(context, await findNodes(context, nodes, undefined), given, { together: true, ...manner }),
    { nodes, kubeconfig: cluster.writeKubeconfig(), surge: true, ...args },
    {},
  );
  return result;
}

const heldTo = (node: string) => ({ nodeSelector: { "kubernetes.io/hostname": node } });
const codes = ({ findings }: Manifest) => findings.map(({ code }: Manifest) => code);

test.concurrent(
  "the last pod goes only when its successor has been ready for minReadySeconds",
  async ({ cluster, proxy }) => {
    const [on] = await cluster.nodes(2);
    const api = await cluster.deployment({ on, replicas: 2, spec: { minReadySeconds: 2 } });
    await cluster.waitFor(api, ({ status }) => status.availableReplicas === 2);
    const times: number[] = [];
    proxy.before(anyEviction, () => times.push(Date.now()), { times: 2 });

    expect(
      (await cluster.runModule("drain", { name: on, surge: true, kubeconfig: proxy.kubeconfig })).failed,
    ).toBe(false);

    expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(2000);
  },
);

test.concurrent.for<[string, Manifest, Manifest | undefined, number]>([
  ["one member at a time, over all its nodes", { surge: false }, undefined, 2],
  ["as many as a written budget allows", {}, { maxUnavailable: 3 }, 0],
  ["all members where its downtime is accepted", { accept: ["Downtime:*/db"] }, undefined, 0],
])("a wave takes of a StatefulSet %s", async ([, args, budget, least], { cluster }) => {
  const on = await cluster.nodes(2);
  const db = await cluster.statefulSet({ name: "db", replicas: 3, startMs: 1500 });
  await cluster.node();
  if (budget) await cluster.budget(db, budget);
  const watcher = await cluster.watch();

  expect(await drainWave(cluster, on, {}, args)).toMatchObject({ failed: false });

  expect((await watcher.seen()).minReady(db)).toBe(least);
});

test.concurrent("a drain without surge keeps kubectl's pace", async ({ cluster }) => {
  const [on] = await cluster.nodes(2);
  const db = await cluster.statefulSet({ on, replicas: 3, startMs: 1500 });
  const watcher = await cluster.watch();

  expect((await cluster.runModule("drain", { name: on })).failed).toBe(false);

  expect((await watcher.seen()).minReady(db)).toBe(0);
});

test.concurrent.for<[string, (cluster: Cluster, on: string) => Promise<unknown>]>([
  ["nowhere to land", (cluster, on) => cluster.statefulSet({ replicas: 2, podSpec: heldTo(on) })],
  [
    "is not ready",
    async (cluster, on) => {
      const db = await cluster.statefulSet({ name: "db", on, replicas: 1 });
      await cluster.cordon(on);
      await cluster.settled(await cluster.patch(db, { spec: { replicas: 2 } }));
      await cluster.behave(["Pod", "db-1"], { state: "crash-loop" });
      await cluster.waitFor(db, ({ status }) => status.readyReplicas === 1);
    },
  ],
  [
    "needs the same claim",
    async (cluster, on) => {
      await cluster.pvc({ name: "data", volume: await cluster.pv({ type: "nfs" }) });
      await cluster.deployment({ on, replicas: 2, claims: ["data"], startMs: 1000 });
    },
  ],
])("an unwritten budget yields where waiting cannot help: %s", async ([words, create], { cluster }) => {
  const [on] = await cluster.nodes(2);
  await create(cluster, on);

  const { failed, warnings } = await cluster.runModule("drain", { name: on, surge: true, timeout: 40 });

  expect([failed, warnings.join()]).toEqual([false, expect.stringContaining(words)]);
});

test.concurrent(
  "a workload that must go down goes after the successors of others",
  async ({ cluster, proxy }) => {
    const [on, other] = await cluster.nodes(2);
    await Promise.all([
      cluster.statefulSet({ name: "db", podSpec: heldTo(on) }),
      cluster.deployment({ name: "app", on, startMs: 1000 }),
    ]);
    let successors: Manifest[] = [];
    proxy.before(anyEviction, async () => (successors = await cluster.podsOn(other)));

    expect(
      (await cluster.runModule("drain", { name: on, surge: true, kubeconfig: proxy.kubeconfig })).failed,
    ).toBe(false);

    expect(successors.map(isReady)).toEqual([true]);
  },
);

test.concurrent(
  "a workload that must go down stays while a Job may still stop the drain",
  async ({ cluster }) => {
    const on = await cluster.node();
    await Promise.all([cluster.statefulSet(), cluster.job({ spec: { backoffLimit: 0 } })]);

    const result = await drainWave(cluster, [on], {}, { wait_for_jobs: 2 });

    expect(codes(result).sort()).toEqual(["JobInterrupted", "PodRemains"]);
    expect(result.msg).toContain("its workload will be down, so it goes after");
    expect(await cluster.audit.evictions()).toEqual([]);
  },
);

test.concurrent("an NFS server goes once its clients have gone", async ({ cluster, proxy }) => {
  const [on] = await cluster.nodes(2);
  const service = await cluster.create({
    kind: "Service",
    metadata: { name: "nfs" },
    spec: { selector: { app: "nfs" }, ports: [{ port: 2049 }] },
  });
  const volume = await cluster.pv({
    type: "nfs",
    accessModes: ["ReadWriteMany"],
    spec: { nfs: { server: service.spec.clusterIP, path: "/" } },
  });
  await cluster.pvc({ name: "shared", volume });
  const [client] = await Promise.all([
    cluster.deployment({ name: "client", on, claims: ["shared"], stopMs: 1000 }),
    cluster.statefulSet({ name: "nfs", on }),
  ]);
  let clients: Manifest[] | undefined;
  proxy.before(
    (request) => anyEviction(request) && request.path.includes("/nfs-0/"),
    async () => (clients = await cluster.podsOf(client)),
  );

  expect(
    (await cluster.runModule("drain", { name: on, surge: true, kubeconfig: proxy.kubeconfig })).failed,
  ).toBe(false);

  expect(clients?.filter(({ spec }) => spec.nodeName === on)).toEqual([]);
});

test.concurrent("the pods that a budget lets go in turns get the room before others", async ({ cluster }) => {
  const on = await cluster.node();
  const one = { requests: { cpu: "1" }, startMs: 1000 };
  const [api] = await Promise.all([
    cluster.deployment({ name: "api", replicas: 3, ...one }),
    cluster.deployment({ name: "cache", ...one }),
  ]);
  await cluster.budget(api, { maxUnavailable: 1 });
  const other = await cluster.node({ capacity: { cpu: "2" } });

  const plan = await cluster.runModule("upgrade_plan", { nodes: [on] });
  const drained = await drainWave(cluster, [on], { patience: 30 });

  expect([plan.feasible, drained.failed]).toEqual([true, false]);
  expect(plan.warnings.join()).toMatch(/Downtime: Deployment \S+\/cache/);
  expect((await cluster.podsOn(other)).map(({ metadata }) => metadata.labels.app)).toEqual(["api", "api"]);
});

test.concurrent("pods that go in turns hold up no pod that their replacements need", async ({ cluster }) => {
  const on = await cluster.node();
  await cluster.deployment({ name: "cache" });
  const near = [{ labelSelector: { matchLabels: { app: "cache" } }, topologyKey: "kubernetes.io/hostname" }];
  const podSpec = { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: near } } };
  await cluster.budget(await cluster.deployment({ replicas: 2, podSpec }), { maxUnavailable: 1 });
  await cluster.node();

  const plan = await cluster.runModule("upgrade_plan", { nodes: [on] });
  const drained = await drainWave(cluster, [on], {}, { timeout: 60 });

  expect([plan.feasible, drained.failed]).toEqual([true, false]);
});

test.concurrent("a budget that a sick pod has used up holds up no other pod", async ({ cluster }) => {
  const [on, other] = await cluster.nodes(2);
  const [api, db] = await Promise.all([
    cluster.statefulSet({ name: "api", on, replicas: 2 }),
    cluster.statefulSet({ on }),
  ]);
  await cluster.pod({ on: other, labels: { app: "api" }, state: "unready" });
  await cluster.budget(api, { minAvailable: 2 });

  const drain = cluster.runCli(["drain", on, "--surge"]);
  await waitFor("its pod to move", async () => (await cluster.podsOf(db))[0]?.spec.nodeName === other);
  drain.signal("SIGTERM");

  expect((await drain).stderr).not.toContain("need room first");
});

test.concurrent(
  "a finished pod needs no room, and does not wait for the budget that it spoils",
  async ({ cluster }) => {
    const [on] = await cluster.nodes(2);
    const labels = { tier: "shop" };
    const job = await cluster.job({ on, labels, finishes: { phase: "Succeeded" }, wait: false });
    await cluster.deployment({ on, labels, replicas: 2, startMs: 3000 });
    await cluster.waitFor(job, ({ status }) => status.succeeded);
    const spec = { maxUnavailable: 1, selector: { matchLabels: labels } };
    const budget = await cluster.create({ kind: "PodDisruptionBudget", metadata: { name: "keep" }, spec });
    await cluster.waitFor(budget, ({ status }) => status.conditions?.[0]?.reason === "SyncFailed");

    const { status, stderr } = await cluster.runCli(["drain", on, "--surge"]);

    expect(status).toBe(0);
    expect(stderr).not.toMatch(/need room first|Infinity/);
  },
);

test.concurrent("the default timeout counts from the last progress", async ({ cluster }) => {
  const [on, other] = await cluster.nodes(2);
  const db = await cluster.statefulSet({ on, replicas: 7, startMs: 1000 });

  expect(await drainWave(cluster, [on], { patience: 5 })).toMatchObject({ failed: false });

  await cluster.settled(db);
  await cluster.uncordon(on);
  await kubelet.affectPods({ node: on }, { state: "unready" });
  const stuck = await drainWave(cluster, [other], { patience: 2 });
  expect(stuck.msg).toMatch(/6 of 7 pods remain \(timed out after 2 s without progress\)[^]*add Downtime:/);
});

async function behindBalancer(cluster: Cluster, name: string) {
  const spec = {
    type: "NodePort",
    externalTrafficPolicy: "Local",
    selector: { app: name },
    ports: [{ port: 80 }],
  };
  await cluster.create({ kind: "Service", metadata: { name }, spec });
}

/** Drains a node whose balancers need `waitMs`. Says which pods were ready when it left, and when the wait ended. */
async function drainBehindBalancers(cluster: Cluster, on: string, waitMs: number) {
  const moments: string[][] = [];
  const look = async (): Promise<void> => {
    const ready = (await cluster.list("Pod")).filter(
      (pod) => isReady(pod) && !pod.metadata.deletionTimestamp,
    );
    moments.push(
      ready
        .map(({ metadata, spec }) => `${metadata.labels.app} ${spec.nodeName === on ? "here" : "elsewhere"}`)
        .sort(),
    );
  };
  async function leave(): Promise<number> {
    await look();
    const looked = new Promise((resolve) => setTimeout(resolve, waitMs)).then(look);
    waits.push(looked);
    return Date.now() + waitMs + 1000;
  }
  const waits: Promise<void>[] = [];
  const result = await drainWave(cluster, [on], { balancers: { leave } });
  await Promise.all(waits);
  expect(result).toMatchObject({ failed: false });
  return { moments, result };
}

test.concurrent.for([1, 2])(
  "with %i pods of a Local Service, all on the node, a successor is ready before it leaves, and they stay for the wait",
  async (replicas, { cluster }) => {
    const [on] = await cluster.nodes(2);
    await Promise.all([
      cluster.deployment({ name: "web", on, replicas, startMs: 500 }),
      behindBalancer(cluster, "web"),
    ]);

    const { moments } = await drainBehindBalancers(cluster, on, 1000);

    const pods = ["web elsewhere", ...Array(replicas).fill("web here")];
    expect(moments).toEqual([pods, pods]);
  },
);

test.concurrent(
  "a node leaves the balancers without waiting for pods that they do not need",
  async ({ cluster }) => {
    const [on] = await cluster.nodes(2);
    await cluster.deployment({ name: "web", on, startMs: 2000 });

    expect((await drainBehindBalancers(cluster, on, 0)).moments[0]).toEqual(["web here"]);
  },
);

test.concurrent(
  "the node of a Local Service's only pod, which has no successor, serves to the last",
  async ({ cluster }) => {
    const [on] = await cluster.nodes(2);
    const spec = { strategy: { type: "Recreate" } };
    await Promise.all([cluster.deployment({ name: "web", on, spec }), behindBalancer(cluster, "web")]);

    const { moments, result } = await drainBehindBalancers(cluster, on, 0);

    expect(moments[0]).not.toContain("web here");
    expect(codes(result)).toEqual(["SurgeDeclined", "Downtime"]);
  },
);
