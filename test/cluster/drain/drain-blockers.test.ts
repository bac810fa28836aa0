import { anyEviction, expect, kubelet, test, type Cluster } from "../../support/index.ts";
import { codesOf } from "../../support/results.ts";

/** Runs a drain until its progress shows these words, and then asks it to report. */
async function drainUntil(cluster: Cluster, words: string | RegExp, ...args: string[]) {
  const drain = cluster.runCli(["drain", ...args, "--output", "json"]);
  await drain.waitForOutput(words);
  drain.signal("SIGINT");
  return (await drain).json();
}

test.concurrent("pods under a budget go in turn, each when the budget changes", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  const web = await cluster.deployment({ on: node, replicas: 5, startMs: 200 });
  await cluster.budget(web, { maxUnavailable: 1 });
  const watcher = await cluster.watch();

  const checked = await cluster.runModule("drain", { name: node }, { check: true });
  const result = await cluster.runModule("drain", { name: node });

  expect(checked).toMatchObject({ failed: false, pods: Array(5).fill({ outcome: "would_evict" }) });
  expect(checked.findings).toMatchObject([
    { code: "NotChecked", message: expect.stringContaining("webhooks") },
  ]);
  expect(result.msg).toBe(`${node} is drained: 5 pods evicted`);
  const seen = await watcher.seen();
  expect([seen.breaches, seen.minReady(web)]).toEqual([[], 4]);
});

test.concurrent(
  "a used-up budget says which pod it waits for, and why that is not ready",
  async ({ cluster }) => {
    const [node, other] = await cluster.nodes(2);
    await kubelet.affectPods({ node: other }, { state: "image-pull" });
    await cluster.budget(await cluster.deployment({ name: "web", on: node, replicas: 2 }), {
      minAvailable: 1,
    });

    const result = await drainUntil(cluster, "cannot pull the image", node, "--fail-fast");
    const checked = await cluster.runModule("drain", { name: node }, { check: true });

    for (const { findings } of [result, checked])
      expect(findings).toMatchObject([
        {
          code: "BudgetExhausted",
          message: expect.stringMatching(/needs 1 ready pod and has 1; it waits for .*\/web-.*cannot pull/),
        },
      ]);
  },
);

test.concurrent(
  "a budget used up by a pod with no room says so, and that the node stays cordoned",
  async ({ cluster }) => {
    const node = await cluster.node();
    await cluster.budget(await cluster.deployment({ on: node, replicas: 2 }), { minAvailable: 1 });

    const result = await drainUntil(cluster, "unschedulable", node);

    expect(result.msg).toContain(`Still cordoned: ${node}`);
    expect(result.findings).toMatchObject([
      { code: "BudgetExhausted", remedy: expect.stringContaining("make room on another node") },
    ]);
  },
);

test.concurrent(
  "a budget that never allows is named, and tried until its operator lifts it",
  async ({ cluster }) => {
    const [node] = await cluster.nodes(2);
    const budget = await cluster.budget(await cluster.deployment({ name: "api", on: node }), {
      name: "api",
      minAvailable: 1,
    });
    const checked = await cluster.runModule("drain", { name: node }, { check: true });
    const { namespace } = cluster;
    expect(checked).toMatchObject({ failed: true, pods: [{ outcome: "blocked" }] });
    expect(checked.findings).toMatchObject([
      {
        code: "BudgetNeverAllows",
        message: `PodDisruptionBudget ${namespace}/api needs 1 ready pod, and Deployment ${namespace}/api has 1 replica`,
        remedy: `set surge: true, or scale Deployment ${namespace}/api to 2`,
      },
    ]);

    const drain = cluster.runCli(["drain", node]);
    await drain.waitForOutput("BudgetNeverAllows");
    await cluster.delete(budget);

    expect((await drain).status).toBe(0);
  },
);

test.concurrent.for([
  ["BudgetNeverAllows", [{ maxUnavailable: 0 }]],
  ["BudgetNeverAllows", [{ minAvailable: "100%" }]],
  ["BudgetOverlap", [{ minAvailable: 0 }, { maxUnavailable: 2 }]],
] as const)("fail_fast stops at %s before any write: %j", async ([code, budgets], { cluster }) => {
  const [node] = await cluster.nodes(2);
  const web = await cluster.deployment({ on: node, replicas: 2 });
  for (const budget of budgets) await cluster.budget(web, budget);

  const result = await cluster.runModule("drain", { name: node, fail_fast: true });

  expect([result.failed, result.changed, codesOf(result)]).toEqual([true, false, [code, code]]);
  expect(codesOf(await drainUntil(cluster, code, node))).toContain(code);
});

test.concurrent(
  "an unready pod goes freely from a budget that is met, as check mode foresaw",
  async ({ cluster }) => {
    const [node, other] = await cluster.nodes(2);
    const labels = { app: "mixed" };
    const [healthy] = await Promise.all([
      cluster.pod({ on: other, labels }),
      cluster.pod({ on: node, labels, state: "unready" }),
    ]);
    await cluster.budget(healthy, { minAvailable: 1 });
    const args = { name: node, delete_options: { force: true } };

    expect((await cluster.runModule("drain", args, { check: true })).pods).toMatchObject([
      { outcome: "would_evict" },
    ]);
    expect((await cluster.runModule("drain", args)).pods).toMatchObject([{ outcome: "evicted" }]);
  },
);

test.concurrent.for([400, 404, 429])(
  "a webhook's denial with status %i is shown and retried",
  async (code, { cluster }) => {
    const [node] = await cluster.nodes(2);
    await cluster.deployment({ on: node });
    let isBusy = true;
    await cluster.evictionWebhook(() => isBusy && { code, message: "a backup is running \u001b[31m" });

    const drain = cluster.runCli(["drain", node]);
    await drain.waitForOutput(/EvictionDenied: .*a backup is running/);
    isBusy = false;

    expect((await drain).status).toBe(0);
    expect(drain.output()).not.toContain("\u001b");
  },
);

test.concurrent("the finalizer behind a stuck pod is named, and left on it", async ({ cluster }) => {
  const node = await cluster.node();
  const pod = await cluster.pod({ on: node, finalizers: ["example.com/backup"] });

  const result = await drainUntil(cluster, "StuckTerminating", node, "--force");

  expect(result.findings).toMatchObject([
    { code: "StuckTerminating", message: expect.stringContaining("example.com/backup") },
  ]);
  expect((await cluster.get(pod)).metadata.finalizers).toEqual(["example.com/backup"]);
});

test.concurrent(
  "the dead node behind a stuck pod is named, and the pod is not forced",
  async ({ cluster }) => {
    const node = await cluster.node();
    const pod = await cluster.pod({ on: node });
    await kubelet.kill(node);

    const checked = await cluster.runModule(
      "drain",
      { name: node, delete_options: { force: true } },
      { check: true },
    );
    const result = await drainUntil(cluster, "StuckTerminating", node, "--force");

    for (const one of [checked, result])
      expect([codesOf(one), codesOf(one, "warning")]).toEqual([["StuckTerminating"], ["NodeNotReady"]]);
    expect(result.msg).toContain(`${node} is not Ready`);
    expect(await cluster.find(pod)).toBeDefined();
  },
);

test.concurrent.for(["deployment", "statefulSet"] as const)(
  "a %s pod that tolerates the cordon is not evicted in a loop",
  async (kind, { cluster }) => {
    const node = await cluster.node();
    await cluster[kind]({ podSpec: { tolerations: [{ operator: "Exists" }] } });

    const result = await cluster.runModule("drain", { name: node });

    expect([result.failed, codesOf(result, "warning")]).toEqual([false, ["PodReturns"]]);
    expect(await cluster.audit.evictions()).toHaveLength(2);
  },
);

test.concurrent("a terminating namespace is no error", async ({ cluster, proxy }) => {
  const node = await cluster.node();
  const namespace = await cluster.addNamespace(cluster.unique("ending"));
  const pod = await cluster.pod({ on: node, namespace });
  await cluster.delete(["Namespace", namespace]);
  proxy.after(anyEviction, () => cluster.delete(pod));

  const result = await cluster.runModule("drain", {
    name: node,
    delete_options: { force: true },
    kubeconfig: proxy.kubeconfig,
  });

  expect(result).toMatchObject({ failed: false, findings: [], pods: [{ outcome: "gone" }] });
  expect(proxy.requests.find(anyEviction)?.status).toBe(403);
});

test.concurrent(
  "a refused drain of a cordoned node does not say that nothing is cordoned",
  async ({ cluster }) => {
    const node = await cluster.node();
    await cluster.pod({ on: node });
    await cluster.cordon(node);

    const { msg } = await cluster.runModule("drain", { name: node });

    expect(msg).toContain("1 pod cannot go, so nothing was evicted");
  },
);

const reads = { apiGroups: [""], resources: ["nodes", "pods"], verbs: ["get", "list", "watch"] };
const cordons = { apiGroups: [""], resources: ["nodes"], verbs: ["patch"] };
const evicts = { apiGroups: [""], resources: ["pods/eviction"], verbs: ["create"] };

test.concurrent.for([
  ["create pods/eviction", [reads, cordons]],
  ["patch", [reads, evicts]],
] as const)(
  "an account that may not %s is told so before any write",
  async ([missing, rules], { cluster }) => {
    const node = await cluster.node();
    await cluster.deployment();
    const { kubeconfig } = await cluster.account([...rules]);

    const { status, stderr } = await cluster.runCli(["drain", node, "--kubeconfig", kubeconfig]);
    const checked = await cluster.runModule("drain", { name: node, kubeconfig }, { check: true });

    expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`Forbidden: .*${missing}`))]);
    expect(stderr).toContain("both the ClusterRole and the Role slipway-roll");
    expect(checked).toMatchObject({
      failed: false,
      warnings: expect.arrayContaining([expect.stringContaining(missing)]),
    });
    expect(await cluster.audit.writes()).toEqual([]);
  },
);

test.concurrent("an account that may not cordon an empty node is told what to grant", async ({ cluster }) => {
  const [node, { kubeconfig }] = await Promise.all([cluster.node(), cluster.account([reads])]);

  const { status, stderr } = await cluster.runCli(["drain", node, "--kubeconfig", kubeconfig]);

  expect([status, stderr]).toEqual([2, expect.stringMatching(/Forbidden: .*patch[^]*slipway-roll/)]);
  expect(await cluster.isCordoned(node)).toBe(false);
});

test.concurrent(
  "an account that may not read budgets still drains, and is told what was lost",
  async ({ cluster }) => {
    const [node] = await cluster.nodes(2);
    await cluster.budget(await cluster.deployment({ on: node, replicas: 2 }), { maxUnavailable: 1 });
    const { kubeconfig } = await cluster.account([reads, cordons, evicts]);

    const result = await cluster.runModule("drain", { name: node, kubeconfig });

    expect(result.failed).toBe(false);
    expect(result.warnings.join()).toContain(
      "may not read poddisruptionbudgets, so a budget that blocks cannot be",
    );
  },
);
