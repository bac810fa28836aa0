import { anyEviction, evictionOf, expect, requestTo, test } from "../../support/index.ts";
import { codesOf, namesOf, outcomesOf } from "../../support/results.ts";

const force = { delete_options: { force: true } };
const scratch = [{ name: "scratch", emptyDir: {} }];

test.concurrent("a drain is checked, applied, and applied again", async ({ cluster, proxy }) => {
  const [node] = await cluster.nodes(2);
  const web = await cluster.deployment({ name: "web", on: node, replicas: 6 });
  await Promise.all([cluster.daemonSet(), cluster.mirrorPod({ on: node })]);
  const args = { name: node, delete_options: { ignore_daemonsets: true } };

  const checked = await cluster.runModule("drain", args, { check: true, diff: true });
  expect(checked).toMatchObject({ changed: true, msg: expect.stringContaining("would be drained") });
  expect(Object.values(outcomesOf(checked)).filter((one) => one === "would_evict")).toHaveLength(6);
  expect([checked.diff.before, checked.diff.after].map((text) => text.includes("/web-"))).toEqual([
    true,
    false,
  ]);
  expect(await cluster.audit.writes()).toEqual([]);

  const pods = await cluster.podsOf(web);
  const result = await cluster.runModule("drain", { ...args, kubeconfig: proxy.kubeconfig });
  expect(result).toMatchObject({
    changed: true,
    failed: false,
    workloads: [{ name: "web", desired: 6, ready: 6 }],
  });
  expect(result.result).toBe(`node ${node} marked unschedulable. 6 Pod(s) deleted from node.`);
  expect(await cluster.podsOn(node)).toHaveLength(2);
  expect(proxy.connections).toBe(1);
  const preconditions = (await cluster.audit.evictions()).map(
    ({ body }) => body!.deleteOptions.preconditions.uid,
  );
  expect(preconditions.sort()).toEqual(pods.map(({ metadata }) => metadata.uid).sort());
  const events = await cluster.list("Event", {
    namespace: "default",
    fields: `involvedObject.name=${node},reason=Drained`,
  });
  expect(events).toHaveLength(1);

  cluster.audit.mark();
  expect(await cluster.runModule("drain", args)).toMatchObject({ changed: false, failed: false });
  expect(await cluster.audit.writes()).toEqual([]);
});

test.concurrent("every refused pod is named at once, and then nothing is written", async ({ cluster }) => {
  const node = await cluster.node();
  await Promise.all([cluster.pod({ on: node, volumes: scratch }), cluster.daemonSet(), cluster.deployment()]);

  const result = await cluster.runModule("drain", { name: node });

  expect(result).toMatchObject({ failed: true, changed: false });
  expect(codesOf(result)).toEqual(["DaemonSetPod", "LocalData", "UnmanagedPod"]);
  expect(await cluster.audit.writes()).toEqual([]);
  expect((await cluster.runModule("drain", { name: node, accept: codesOf(result) })).failed).toBe(false);
});

test.concurrent("evictions are sent together", async ({ cluster, proxy }) => {
  const node = await cluster.node();
  await Promise.all([1, 2, 3, 4, 5].map(() => cluster.pod({ on: node })));
  proxy.before(anyEviction, () => proxy.waitFor(anyEviction, 5), { times: 5 });

  const result = await cluster.runModule("drain", { name: node, ...force, kubeconfig: proxy.kubeconfig });

  expect(result.msg).toBe(`${node} is drained: 5 pods evicted`);
});

test.concurrent("a new pod under the same name on another node is left alone", async ({ cluster, proxy }) => {
  const [node, other] = await cluster.nodes(2);
  const old = await cluster.pod({ on: node, name: "db-0" });
  proxy.before(evictionOf(old), async () => {
    await cluster.remove(old);
    await cluster.pod({ on: other, name: "db-0" });
  });

  const result = await cluster.runModule("drain", { name: node, ...force, kubeconfig: proxy.kubeconfig });

  expect([result.failed, outcomesOf(result)]).toEqual([false, { "db-0": "gone" }]);
  expect((await cluster.get(["Pod", "db-0"])).metadata.deletionTimestamp).toBeUndefined();
});

test.concurrent("a pod that lands after the cordon is drained too", async ({ cluster, proxy }) => {
  const node = await cluster.node();
  proxy.after(requestTo("PATCH", "/nodes/"), () => cluster.pod({ on: node, name: "late" }));

  const result = await cluster.runModule("drain", { name: node, ...force, kubeconfig: proxy.kubeconfig });

  expect([result.failed, outcomesOf(result)]).toEqual([false, { late: "evicted" }]);
});

test.concurrent("a timeout fails, and names the pod that is left and why", async ({ cluster }) => {
  const node = await cluster.node();
  await Promise.all([
    cluster.pod({ on: node, name: "slow", neverStops: true }),
    cluster.pod({ on: node, name: "quick" }),
  ]);

  const result = await cluster.runModule("drain", {
    name: node,
    delete_options: { force: true, wait_timeout: "4" },
  });

  expect(result).toMatchObject({ failed: true, changed: true });
  expect(result.msg).toMatch(
    /is not drained: 1 of 2 pods remains \(timed out after 4 s\)\. Still cordoned: .*\n.*\/slow: it is terminating/,
  );
  expect(outcomesOf(result)).toEqual({ slow: "blocked", quick: "evicted" });
  expect(await cluster.isCordoned(node)).toBe(true);
});

test.concurrent(
  "a node that is uncordoned under the drain is not reported drained",
  async ({ cluster, proxy }) => {
    const node = await cluster.node();
    proxy.before(evictionOf(await cluster.pod({ on: node })), () => cluster.uncordon(node));

    const result = await cluster.runModule("drain", { name: node, ...force, kubeconfig: proxy.kubeconfig });

    expect(result).toMatchObject({ failed: true, msg: expect.stringContaining("someone uncordoned it") });
  },
);

test.concurrent("only disable_eviction passes a budget by", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  await cluster.budget(await cluster.deployment({ on: node }), { minAvailable: 1 });

  const result = await cluster.runModule("drain", { name: node, delete_options: { disable_eviction: true } });

  expect(result.pods).toMatchObject([{ outcome: "deleted" }]);
});

test.concurrent(
  "a grace period of 0 is passed on, also to a pod that is already stuck",
  async ({ cluster }) => {
    const node = await cluster.node();
    await cluster.delete(await cluster.pod({ on: node, neverStops: true }));

    const { status } = await cluster.runCli(["drain", node, "--force", "--grace-period=0"]);

    expect([status, await cluster.podsOn(node)]).toEqual([0, []]);
  },
);

test.concurrent(
  "skip_wait_for_delete_timeout leaves a pod whose deletion is overdue",
  async ({ cluster }) => {
    const node = await cluster.node();
    await cluster.delete(await cluster.pod({ on: node, neverStops: true }), { gracePeriodSeconds: 1 });

    const result = await cluster.runModule("drain", {
      name: node,
      ...force,
      skip_wait_for_delete_timeout: 1,
    });

    expect(result).toMatchObject({ failed: false, pods: [{ outcome: "skipped" }] });
  },
);

test.concurrent("several nodes are all cordoned before the first eviction", async ({ cluster }) => {
  const labels = { pool: cluster.id };
  const [[a, b], spare] = await Promise.all([cluster.nodes(2, { labels }), cluster.node()]);
  const web = await cluster.deployment({ on: [a, b], replicas: 4 });

  const { status } = await cluster.runCli(["drain", "-l", `pool=${cluster.id}`]);

  await cluster.settled(web);
  expect([status, (await cluster.podsOn(spare)).length, (await cluster.audit.evictions()).length]).toEqual([
    0, 4, 4,
  ]);
});

test.concurrent(
  "evict_order by selectors lets each group go before the next is evicted",
  async ({ cluster, proxy }) => {
    const node = await cluster.node();
    const pods = await Promise.all(
      ["rest", "db", "web"].map((name) =>
        cluster.pod({ on: node, name, labels: { tier: name }, stopMs: 300 }),
      ),
    );
    const present: string[][] = [];
    proxy.before(anyEviction, async () => present.push(namesOf(await cluster.podsOn(node))), {
      times: pods.length,
    });

    const evict_order = ["tier=web", "tier in (db)"];
    await cluster.runModule("drain", { name: node, ...force, evict_order, kubeconfig: proxy.kubeconfig });

    expect(present).toEqual([["db", "rest", "web"], ["db", "rest"], ["rest"]]);
  },
);

test.concurrent("evict_order by priority takes critical pods last", async ({ cluster, proxy }) => {
  const node = await cluster.node();
  const critical = await cluster.pod({
    on: node,
    name: "dns",
    podSpec: { priorityClassName: "system-cluster-critical" },
  });
  await cluster.pod({ on: node, name: "web", stopMs: 300 });
  let present: string[] = [];
  proxy.before(evictionOf(critical), async () => (present = namesOf(await cluster.podsOn(node))));

  await cluster.runModule("drain", {
    name: node,
    ...force,
    evict_order: "priority",
    kubeconfig: proxy.kubeconfig,
  });

  expect(present).toEqual(["dns"]);
});

test.concurrent(
  "wait_for_jobs lets a Job finish, and evicts one that does not in time",
  async ({ cluster }) => {
    const [patient, hasty] = await cluster.nodes(2);
    const [job] = await Promise.all([cluster.job({ on: patient }), cluster.job({ on: hasty })]);
    const drain = cluster.runCli(["drain", patient, "--wait-for-jobs", "1m"]);
    await drain.waitForOutput("its Job is being allowed to finish");
    await cluster.behave((await cluster.podsOf(job))[0]!, { finishes: { phase: "Succeeded" } });

    expect((await drain).status).toBe(0);
    expect((await cluster.waitFor(job, ({ status }) => status.succeeded)).status.failed).toBeUndefined();
    const result = await cluster.runModule("drain", { name: hasty, wait_for_jobs: 1 });
    expect(result).toMatchObject({ failed: false, pods: [{ outcome: "evicted" }] });
  },
);

test.concurrent("a drain asks for no more than its evictions and fifteen requests", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  await Promise.all([
    cluster.daemonSet(),
    ...Array.from({ length: 8 }, () => cluster.deployment({ on: node })),
  ]);

  await cluster.runModule("drain", { name: node, delete_options: { ignore_daemonsets: true } });

  // A watch that has been quiet for a while is opened anew, and how often depends on the machine.
  const requests = await cluster.audit.requests();
  const watches = new Set(requests.filter(({ verb }) => verb === "watch").map(({ resource }) => resource));
  expect(requests.filter(({ verb }) => verb !== "watch").length + watches.size).toBeLessThanOrEqual(8 + 15);
  expect(
    requests.filter(({ resource, uri }) => resource === "pods" && !uri.includes("spec.nodeName")),
  ).toEqual([]);
});
