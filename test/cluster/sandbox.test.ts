import { readFileSync } from "node:fs";
import {
  ALL_NAMESPACES,
  anyEviction,
  controlPlane,
  describe,
  eventually,
  expect,
  isReady,
  kubelet,
} from "../support/index.ts";
import { kubeletTask, listOf, test, watchOf } from "../support/index.ts";

describe.concurrent("a test that shares the sandbox", () => {
  test("sees kubectl drain a node within a budget", async ({ cluster }) => {
    const [node, spare] = await cluster.nodes(2);
    const web = await cluster.deployment({ on: node, replicas: 3 });
    await Promise.all([
      cluster.daemonSet(),
      cluster.mirrorPod({ on: node }),
      cluster.budget(web, { minAvailable: 0 }),
    ]);
    expect(await cluster.podsOn(node)).toHaveLength(5);
    const watcher = await cluster.watch();

    const { status, stderr } = await cluster.kubectl(["drain", node, "--ignore-daemonsets"]);

    expect(status, stderr).toBe(0);
    await cluster.settled(web);
    expect(await cluster.podsOn(spare)).toHaveLength(4);
    expect(await cluster.audit.evictions()).toHaveLength(3);
    expect(await watcher.seen()).toMatchObject({ breaches: [], nodesOut: [[node]] });
  });

  test("sees a budget broken, and no write in a dry run", async ({ cluster }) => {
    const node = await cluster.node();
    const web = await cluster.deployment({ replicas: 2 });
    await cluster.budget(web, { minAvailable: 1 });
    const watcher = await cluster.watch();

    await cluster.kubectl(["drain", node, "--dry-run=server"]);
    expect((await cluster.audit.requests()).filter(({ dryRun }) => dryRun)).toHaveLength(3);
    expect(await cluster.audit.writes()).toEqual([]);
    await cluster.kubectl(["drain", node, "--disable-eviction"]);

    const seen = await watcher.seen();
    expect(seen.minReady(web)).toBe(0);
    expect(seen.breaches).toHaveLength(1);
  });

  test("holds back a mount and then a detach", async ({ cluster }) => {
    const node = await cluster.node();
    const database = await cluster.statefulSet({ name: "db", storage: true });
    const volume = cluster.unique("db-0");
    const table = () => readFileSync(cluster.mountinfoPath(node), "utf8");
    const attachment = (await cluster.list("VolumeAttachment")).find(({ spec }) => spec.nodeName === node)!;
    await kubelet.holdMount(volume);
    await kubelet.holdDetach(volume);

    await cluster.patch(database, { spec: { replicas: 0 } });
    await cluster.waitUntilGone(["Pod", "db-0"]);
    expect(table()).toContain(`kubernetes.io~csi/${volume}/mount`);
    expect((await cluster.get(["Node", node])).status.volumesInUse).toHaveLength(1);

    await kubelet.releaseMount(volume);
    expect(table()).not.toContain("kubelet");
    await cluster.waitFor(attachment, ({ metadata }) => metadata.deletionTimestamp);
    await kubelet.releaseDetach(volume);
    await cluster.waitUntilGone(attachment);
  });

  test("has pods that fail in each way", async ({ cluster }) => {
    const on = await cluster.node();
    const reasonOf = async (state: "crash-loop" | "image-pull") =>
      (await cluster.pod({ on, state })).status.containerStatuses[0].state.waiting.reason;

    expect(await reasonOf("crash-loop")).toBe("CrashLoopBackOff");
    expect(await reasonOf("image-pull")).toBe("ImagePullBackOff");
    const job = await cluster.job({ finishes: { phase: "Succeeded" } });
    await cluster.waitFor(job, ({ status }) => status.succeeded === 1);
  });

  test("is refused by a webhook, by RBAC and by the proxy", async ({ cluster, proxy }) => {
    const node = await cluster.node();
    await cluster.pod({ on: node });
    const drain = async (kubeconfig: string) =>
      (await cluster.kubectl(["drain", node, "--force", "--kubeconfig", kubeconfig])).stderr;
    await cluster.evictionWebhook(() => "not today");
    const reader = await cluster.account([{ apiGroups: [""], resources: ["nodes"], verbs: ["get"] }]);
    proxy.answer(anyEviction, { status: 418 });

    expect(await drain(reader.kubeconfig)).toContain("cannot patch");
    expect(await drain(cluster.clientCertificate().kubeconfig)).toContain("not today");
    expect(await drain(proxy.kubeconfig)).toContain("Teapot");
  });

  test.for([false, true])("has a proxy end a watch (HTTP/1.1 only: %s)", async (http1Only, { cluster }) => {
    const proxy = await cluster.proxy({ http1Only });
    proxy.loseReply(listOf("pods"));

    const watching = cluster.kubectl([
      "get",
      "pods",
      "--watch",
      "-n",
      cluster.namespace,
      "--kubeconfig",
      proxy.kubeconfig,
    ]);
    await eventually(() => expect(proxy.openWatches(watchOf("pods"))).toBe(1));
    await cluster.pod({ name: "newcomer", wait: false });
    await watching.waitForOutput("newcomer");
    proxy.expireWatches();

    expect((await watching).stdout).toContain("too old resource version");
    expect(proxy.requests.filter(listOf("pods"))).toHaveLength(2);
    expect(proxy.requests[0]!.httpVersion).toBe(http1Only ? "1.1" : "2.0");
  });

  test("upgrades a kubelet from a playbook, which breaks an app", async ({ cluster }) => {
    const node = await cluster.node({ version: "v1.24.0" });
    const pod = await cluster.pod({ on: node });
    const { bootID } = (await cluster.get(["Node", node])).status.nodeInfo;
    await kubelet.affectPods({ node, version: "v1.25.0" }, { state: "crash-loop" });

    const play = { hosts: "nodes", gather_facts: false, tasks: [kubeletTask("v1.25.0")] };
    const { recap, output } = await cluster.runPlaybook({ playbook: [play] });

    expect(recap[node], output).toMatchObject({ ok: 1, failed: 0 });
    const upgraded = await cluster.waitFor(
      ["Node", node],
      ({ status }) => status.nodeInfo.kubeletVersion === "v1.25.0",
    );
    expect(upgraded.status.nodeInfo.bootID).not.toBe(bootID);
    await cluster.waitFor(pod, ({ status }) => status.containerStatuses[0].state.waiting);
  });
});

describe("a test that has the sandbox to itself", () => {
  test("runs the real recycler to failure and to success", async ({ cluster }) => {
    await cluster.node();
    const volume = await cluster.pv({ policy: "Recycle" });
    await kubelet.recycler(volume.metadata.name, "permission");

    await cluster.delete(await cluster.pvc({ volume }));
    const failed = await cluster.waitFor(volume, ({ status }) => status.phase === "Failed");

    expect(failed.status.message).toContain("Recycle failed");
    await kubelet.recycler(volume.metadata.name, "success");
    await cluster.waitFor(volume, ({ status }) => status.phase === "Available");
  });

  test("keeps its kubelets through a restart of the API server", async ({ cluster }) => {
    const node = await cluster.node();
    await controlPlane.restartApiServer();
    const web = await cluster.deployment();
    await controlPlane.pauseControllers();

    await kubelet.kill(node);

    expect(isReady(await cluster.get(["Node", node]))).toBe(false);
    expect((await cluster.podsOf(web)).map(isReady)).toEqual([false]);
  });

  test("finds nothing left by the tests before it", async ({ cluster }) => {
    for (const kind of [
      "Node",
      "Pod",
      "ReplicaSet",
      "PersistentVolume",
      "PersistentVolumeClaim",
      "VolumeAttachment",
    ]) {
      expect(await cluster.list(kind, { namespace: ALL_NAMESPACES })).toEqual([]);
    }
    expect(await cluster.list("Namespace")).toHaveLength(5);
  });
});
