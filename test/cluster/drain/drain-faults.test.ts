import { renameSync, writeFileSync } from "node:fs";
import {
  anyEviction,
  anyRequest,
  controlPlane,
  expect,
  requestTo,
  temporaryFile,
  test,
  watchOf,
  type Cluster,
  type FaultProxy,
} from "../../support/index.ts";
import { outcomesOf } from "../../support/results.ts";

async function guardedPods(cluster: Cluster) {
  const [node] = await cluster.nodes(2);
  const web = await cluster.deployment({ on: node, replicas: 3 });
  await cluster.budget(web, { maxUnavailable: 1 });
  return node;
}

const faults: Record<string, (proxy: FaultProxy) => void> = {
  "a dropped connection": (proxy) => proxy.drop(anyEviction),
  "a watch that ends": (proxy) => proxy.before(anyEviction, () => proxy.cutWatches(), { times: 3 }),
  "a silent watch": (proxy) => proxy.before(anyEviction, () => proxy.silenceWatches()),
  "a dead connection": (proxy) => proxy.before(anyEviction, () => proxy.freezeConnections()),
  "410 Gone": (proxy) => proxy.before(anyEviction, () => proxy.expireWatches(), { times: 2 }),
  "5xx": (proxy) => {
    proxy.answer(anyEviction, { status: 500 });
    proxy.answer(watchOf("pods"), { status: 503 });
    proxy.answer(requestTo("PATCH", "/nodes/"), { status: 502, body: "<html>Bad Gateway</html>" });
  },
  throttling: (proxy) => proxy.answer(anyEviction, { status: 429, body: "Too many requests", retryAfter: 1 }),
  "a lost reply to the cordon": (proxy) => proxy.loseReply(requestTo("PATCH", "/nodes/")),
  "a lost reply to an eviction": (proxy) => proxy.loseReply(anyEviction),
};

test.concurrent.for(Object.keys(faults))("a drain rides through %s", async (fault, { cluster, proxy }) => {
  const node = await guardedPods(cluster);
  const watcher = await cluster.watch();
  faults[fault]!(proxy);

  const result = await cluster.runModule("drain", { name: node, kubeconfig: proxy.kubeconfig });

  expect(result).toMatchObject({ failed: false, changed: true, findings: [] });
  expect([await cluster.podsOn(node), (await watcher.seen()).breaches]).toEqual([[], []]);
});

test.concurrent(
  "a cordon whose reply was lost still counts as a change, and as ours",
  async ({ cluster, proxy }) => {
    const name = await cluster.node();
    proxy.loseReply(requestTo("PATCH", "/nodes/"));

    expect((await cluster.runModule("drain", { name, kubeconfig: proxy.kubeconfig })).changed).toBe(true);
    expect((await cluster.runModule("drain", { name, state: "uncordon", owned_only: true })).changed).toBe(
      true,
    );
  },
);

test.concurrent("a drain rides through a rotated token", async ({ cluster, proxy }) => {
  const node = await guardedPods(cluster);
  const next = await cluster.account([{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }]);
  const tokenFile = temporaryFile("token", cluster.token);
  proxy.after(anyEviction, () => {
    writeFileSync(`${tokenFile}.new`, next.token);
    renameSync(`${tokenFile}.new`, tokenFile);
    proxy.intercept(({ headers }) =>
      headers.authorization?.includes(cluster.token) ? { status: 401 } : undefined,
    );
  });

  const kubeconfig = cluster.writeKubeconfig({ server: proxy.url, user: { tokenFile } });
  expect((await cluster.runModule("drain", { name: node, kubeconfig })).failed).toBe(false);
  expect((await cluster.audit.evictions()).at(-1)!.user).toBe(next.user);
});

test.concurrent(
  "a server that never comes back ends in failure, not in an empty node",
  async ({ cluster, proxy }) => {
    const node = await cluster.node();
    await cluster.pod({ on: node, name: "web" });
    const drain = cluster.runCli(["drain", node, "--force", "-o", "json", "--kubeconfig", proxy.kubeconfig]);
    proxy.before(anyEviction, () => {
      proxy.answer(anyRequest, { status: 503 }, { times: Infinity });
      proxy.expireWatches();
    });
    await proxy.waitFor(({ status }) => status === 503, 2);
    drain.signal("SIGTERM");

    expect((await drain).json()).toMatchObject({
      failed: true,
      msg: expect.stringContaining("the last that was seen"),
    });
  },
);

test.concurrent.for(["SIGINT", "SIGTERM"] as const)(
  "%s ends a module in one truthful result",
  async (signal, { cluster }) => {
    const node = await cluster.node();
    const [slow, quick] = await Promise.all([
      cluster.pod({ on: node, name: "slow", neverStops: true }),
      cluster.pod({ on: node, name: "quick" }),
    ]);
    const drain = cluster.runModule("drain", { name: node, delete_options: { force: true } });
    await Promise.all([
      cluster.waitUntilGone(quick),
      cluster.waitFor(slow, ({ metadata }) => metadata.deletionTimestamp),
    ]);
    drain.signal(signal);

    const result = await drain;
    expect(result).toMatchObject({
      failed: true,
      changed: true,
      msg: expect.stringContaining(`interrupted by ${signal}`),
    });
    expect(outcomesOf(result)).toEqual({ slow: "blocked", quick: "evicted" });
  },
);

test("a drain rides through a restart of the API server", async ({ cluster }) => {
  const node = await cluster.node();
  const pod = await cluster.pod({ on: node, name: "web", labels: { app: "web" } });
  const budget = await cluster.budget(pod, { minAvailable: 1 });
  const drain = cluster.runCli(["drain", node, "--force", "-o", "json"]);
  await drain.waitForOutput("BudgetNeverAllows");

  await controlPlane.restartApiServer();
  await cluster.delete(budget);

  expect(outcomesOf((await drain).json())).toEqual({ web: "evicted" });
});
