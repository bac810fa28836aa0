import {
  conditionOf,
  controlPlane,
  describe,
  expect,
  kubelet,
  listOf,
  test,
  waitFor,
  watchOf,
} from "../../support/index.ts";
import type { Cluster, Manifest } from "../../support/index.ts";

const codesOf = ({ findings }: Manifest) => findings.map(({ code }: Manifest) => code);
const item = ({ kind, metadata: { namespace, name } }: Manifest, ready?: number) => ({
  kind,
  namespace,
  name,
  ready,
});

function warn(cluster: Cluster, { kind, metadata }: Manifest, reason: string, message: string) {
  const { namespace, name, uid } = metadata;
  const involvedObject = { kind, namespace, name, uid };
  return cluster.create({
    kind: "Event",
    metadata: { generateName: "staged-" },
    involvedObject,
    type: "Warning",
    reason,
    message,
  });
}

async function scalableKind(cluster: Cluster) {
  const [group, kind] = [`${cluster.id}.example.test`, `Shard${cluster.id}`];
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const scale = { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" };
  await cluster.create({
    kind: "CustomResourceDefinition",
    metadata: { name: `shards.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural: "shards" },
      versions: [{ name: "v1", served: true, storage: true, schema, subresources: { scale } }],
    },
  });
  await waitFor("the kind to be served", () => cluster.api.get(`/apis/${group}/v1`).catch(() => undefined));
  return kind;
}

describe.concurrent("wait_for_workloads", () => {
  test("waits for every kind of workload in a namespace", async ({ cluster }) => {
    await cluster.node();
    const shard = await cluster.create({
      kind: await scalableKind(cluster),
      metadata: { name: "shard" },
      spec: { replicas: 1 },
    });
    const [web, late] = await Promise.all([
      cluster.deployment({ replicas: 2 }),
      cluster.pod({ owner: shard, state: "unready" }),
      cluster.statefulSet(),
      cluster.daemonSet(),
      cluster.job(),
    ]);
    await cluster.replicaSet();
    const template = { ...web.spec.template, metadata: { labels: { app: "old" } } };
    await cluster.create({ kind: "ReplicationController", metadata: { name: "old" }, spec: { template } });

    const waiting = cluster.runCli(["wait-for-workloads", "-n", cluster.namespace, "-o", "json"]);
    await waiting.waitForOutput("/shard");
    await cluster.behave(late, { state: "ready" });

    const { failed, workloads } = (await waiting).json();
    expect(failed).toBe(false);
    expect(
      workloads.map(({ kind, ready, desired }: Manifest) => `${kind} ${ready}/${desired}`).sort(),
    ).toEqual([
      "DaemonSet 1/1",
      "Deployment 2/2",
      "ReplicaSet 1/1",
      "ReplicationController 1/1",
      `${shard.kind} 1/1`,
      "StatefulSet 1/1",
    ]);
    expect(await cluster.audit.writes()).toEqual([]);
  });

  test("names the cause for each workload that is not ready", async ({ cluster }) => {
    await cluster.node();
    await cluster.pvc({ name: "unbound" });
    const [huge, claiming, moved] = await Promise.all([
      cluster.deployment({ name: "huge", requests: { cpu: "999" }, wait: false }),
      cluster.deployment({ name: "claiming", claims: ["unbound"], wait: false }),
      cluster.deployment({ name: "moved", state: "pending" }),
      cluster.deployment({ name: "unpulled", state: "image-pull" }),
      cluster.deployment({ name: "crashing", state: "crash-loop" }),
    ]);
    for (const workload of [huge, claiming])
      await cluster.waitFor(workload, async () =>
        (await cluster.podsOf(workload)).some((pod) => conditionOf(pod, "PodScheduled")),
      );
    await warn(
      cluster,
      (await cluster.podsOf(moved))[0]!,
      "FailedAttachVolume",
      'Multi-Attach error for volume "pv1"',
    );
    const quota = await cluster.create({
      kind: "ResourceQuota",
      metadata: { name: "full" },
      spec: { hard: { pods: "1" } },
    });
    await cluster.waitFor(quota, ({ status }) => status.used);
    const refused = await cluster.deployment({ name: "refused", wait: false });
    await cluster.waitFor(refused, (now) => conditionOf(now, "ReplicaFailure"));
    const args = { namespaces: [cluster.namespace], timeout: 1 };

    const [result, checked] = await Promise.all([
      cluster.runModule("wait_for_workloads", args),
      cluster.runModule("wait_for_workloads", { ...args, timeout: 0 }, { check: true }),
    ]);

    expect(result.failed).toBe(true);
    expect(result.findings.map(({ code, message }: Manifest) => `${code}: ${message}`)).toEqual([
      expect.stringMatching(/^ClaimPending: the claim is Pending/),
      expect.stringMatching(/^PodNotReady: .*crashes \(CrashLoopBackOff/),
      expect.stringMatching(/^PodUnschedulable: .*Insufficient cpu/),
      expect.stringMatching(/^PodNotReady: .*Multi-Attach/),
      expect.stringMatching(/^NoPodsCreated: .*exceeded quota/),
      expect.stringMatching(/^PodNotReady: .*cannot pull the image/),
    ]);
    expect(checked.failed).toBe(false);
    expect(codesOf(checked)).toEqual(codesOf(result));
  });

  test("takes the readiness before the drain as the bar", async ({ cluster }) => {
    await cluster.node();
    const [broken, shrunk] = await Promise.all([
      cluster.deployment({ state: "crash-loop" }),
      cluster.deployment(),
    ]);
    const deleted = { kind: "Deployment", namespace: cluster.namespace, name: "deployment9" };
    const run = (...workloads: Manifest[]) =>
      cluster.runModule("wait_for_workloads", { workloads, timeout: 1 });

    const [before, whole, misspelt] = await Promise.all([
      run(item(broken, 0), item(shrunk, 3), { ...deleted, ready: 2 }),
      run(item(broken)),
      run(deleted),
    ]);

    expect(before).toMatchObject({
      failed: false,
      findings: [],
      workloads: [{ ready: 0 }, { desired: 1, ready: 1 }],
    });
    expect(codesOf(whole)).toEqual(["PodNotReady"]);
    expect(misspelt).toMatchObject({
      failed: true,
      msg: expect.stringContaining("does not exist; did you mean"),
    });
    const podReads = (await cluster.audit.requests()).filter(({ resource }) => resource === "pods");
    expect(new Set(podReads.map(({ namespace }) => namespace))).toEqual(new Set([cluster.namespace]));
  });

  test("says nothing of old warnings once the claims are bound", async ({ cluster }) => {
    await cluster.node();
    const database = await cluster.statefulSet({ replicas: 2, storage: { type: "nfs" } });
    for (const pod of await cluster.podsOf(database))
      await warn(
        cluster,
        pod,
        "FailedScheduling",
        `persistentvolumeclaim "data-${pod.metadata.name}" not found`,
      );

    const result = await cluster.runModule("wait_for_workloads", { workloads: [item(database)] });

    expect(result).toMatchObject({ failed: false, findings: [], warnings: [] });
  });

  test("does not pass what it could not see", async ({ cluster, proxy }) => {
    await cluster.node();
    const web = await cluster.deployment();
    const { kubeconfig } = await cluster.account([{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }]);
    proxy.hang(listOf("pods"));
    const workloads = [item(web, 1)];

    const [forbidden, silent, misspelt, unmatched] = await Promise.all([
      cluster.runModule("wait_for_workloads", { workloads, kubeconfig }),
      cluster.runModule("wait_for_workloads", { workloads, kubeconfig: proxy.kubeconfig, timeout: 1 }),
      cluster.runCli(["wait-for-workloads", "-n", "defualt"]),
      cluster.runModule("wait_for_workloads", { namespaces: [cluster.namespace], selector: "app=typo" }),
    ]);

    expect(forbidden).toMatchObject({ failed: true, findings: [{ code: "Forbidden" }] });
    expect(silent).toMatchObject({ failed: true, msg: expect.stringContaining("timed out") });
    expect(unmatched).toMatchObject({ failed: true, findings: [{ code: "NotChecked" }] });
    expect(misspelt.status).toBe(2);
    expect(misspelt.stdout + misspelt.stderr).toContain("did you mean default?");
  });

  test("believes a node only after a new heartbeat, at its version and with its pods", async ({
    cluster,
  }) => {
    const node = await cluster.node({ version: "v1.24.0" });
    await Promise.all([cluster.daemonSet(), cluster.mirrorPod({ on: node })]);
    const args = { node, kubelet_version: "1.25", fresh_heartbeat: true };
    await kubelet.affectPods({ node, version: "v1.25.0" }, { state: "crash-loop" });
    await kubelet.stop(node);

    const stale = await cluster.runModule("wait_for_workloads", { ...args, timeout: 1 });
    expect(codesOf(stale)).toEqual(["NodeNotReady", "WrongVersion"]);
    expect(stale.msg).toContain("no heartbeat");

    await kubelet.restart(node, { version: "v1.25.0" });
    const waiting = cluster.runCli([
      "wait-for-workloads",
      "--node",
      node,
      "--kubelet-version",
      "1.25",
      "--fresh-heartbeat",
    ]);
    await waiting.waitForOutput("crashes");
    await kubelet.affectPods({ node }, { state: "ready" });
    expect((await waiting).status).toBe(0);
  });

  test("confirms good news with a fresh list, as a watch may have fallen silent", async ({
    cluster,
    proxy,
  }) => {
    const node = await cluster.node({ version: "v1.24.0" });
    const agent = await cluster.daemonSet();
    const flags = ["--node", node, "--kubelet-version", "1.25", "--kubeconfig", proxy.kubeconfig];
    const waiting = cluster.runCli(["wait-for-workloads", ...flags]);
    await waiting.waitForOutput("v1.24.0");

    proxy.silenceWatches(watchOf("pods"));
    await kubelet.affectPods({ node }, { state: "crash-loop" });
    await cluster.waitFor(agent, ({ status }) => status.numberReady === 0);
    await kubelet.restart(node, { version: "v1.25.0", reboot: false });

    await waiting.waitForOutput("crashes");
    waiting.signal("SIGINT");
    expect((await waiting).status).toBe(1);
  });

  test("says so when the API server is away at the deadline", async ({ cluster, proxy }) => {
    await cluster.node();
    await cluster.deployment({ name: "web", state: "unready" });
    const flags = ["-n", cluster.namespace, "--timeout", "5", "--kubeconfig", proxy.kubeconfig];
    const waiting = cluster.runCli(["wait-for-workloads", "-o", "json", ...flags]);
    await waiting.waitForOutput("/web");

    proxy.intercept(() => ({ status: 503 }));
    proxy.cutWatches();

    expect(codesOf((await waiting).json())).toEqual(["PodNotReady", "NotChecked"]);
  });

  test("reports a node that vanishes", async ({ cluster }) => {
    const node = await cluster.node({ version: "v1.24.0" });
    const waiting = cluster.runCli([
      "wait-for-workloads",
      "--node",
      node,
      "--kubelet-version",
      "1.25",
      "-o",
      "json",
    ]);
    await waiting.waitForOutput("v1.24.0");

    await cluster.remove(["Node", node]);

    expect(codesOf((await waiting).json())).toEqual(["NodeGone"]);
  });
});

describe("wait_for_workloads, with the control plane at fault", () => {
  test("sees through a controller that does nothing, and its stale counts", async ({ cluster }) => {
    await cluster.node();
    const [web, edited] = await Promise.all([cluster.deployment({ replicas: 2 }), cluster.deployment()]);
    await controlPlane.pauseControllers();
    await cluster.patch(edited, { spec: { template: { metadata: { annotations: { edit: "1" } } } } });
    const idle = await cluster.statefulSet({ replicas: 2, wait: false });
    await cluster.remove((await cluster.podsOf(web))[0]!);

    const [unseen, stale, outdated] = await Promise.all(
      [item(idle), item(web, 2), item(edited)].map((one) =>
        cluster.runModule("wait_for_workloads", { workloads: [one], timeout: 1 }),
      ),
    );

    expect(unseen!.findings).toMatchObject([
      { code: "NoPodsCreated", message: expect.stringContaining("wants 2 pods and has 0") },
    ]);
    expect((await cluster.get(web)).status.readyReplicas).toBe(2);
    expect(stale).toMatchObject({ failed: true, workloads: [{ desired: 2, ready: 1 }] });
    // All its pods are ready, but they are those of a spec that has been replaced.
    expect(outdated).toMatchObject({ failed: true, workloads: [{ desired: 1, ready: 1 }] });
  });

  test("rides through a restart of the API server", async ({ cluster }) => {
    await cluster.node();
    const web = await cluster.deployment({ state: "unready" });
    const waiting = cluster.runCli(["wait-for-workloads", "--timeout", "90"]);
    await waiting.waitForOutput(web.metadata.name);

    await controlPlane.restartApiServer();
    await kubelet.affectPods({ namespace: cluster.namespace }, { state: "ready" });

    expect((await waiting).status).toBe(0);
  });
});
