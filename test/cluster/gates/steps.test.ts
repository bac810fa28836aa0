import type { Finding } from "../../../src/core/findings/finding.ts";
import { markBoot } from "../../../src/core/gates/boot.ts";
import { command } from "../../../src/options/commands/health-check.ts";
import type { Context } from "../../../src/ports.ts";
import { execute } from "../../../src/run/execute.ts";
import { checkQuorum } from "../../../src/steps/gates/check-quorum.ts";
import { waitForGates } from "../../../src/steps/gates/wait-for-gates.ts";
import { nodePodsBaseline, waitForNode } from "../../../src/steps/workloads/wait-for-node.ts";
import { eventually, expect, kubelet, listOf, test, type Cluster } from "../../support/index.ts";
import { codesOf } from "../../support/results.ts";
import { etcdPod } from "../../support/stacked-etcd.ts";

/** Runs a part of a roll's step by itself. `waitsFor` resolves once its progress says so. */
function start({ kubeconfig }: Pick<Cluster, "kubeconfig">, part: (context: Context) => Promise<Finding[]>) {
  let progress = "";
  const step = async (context: Context) => ({ msg: "", findings: await part(context) });
  const onProgress = (now: object) => (progress = JSON.stringify(now));
  return {
    result: execute(command, step, { kubeconfig }, { onProgress }).then(({ result }) => result),
    waitsFor: (text: string) => eventually(() => expect(progress).toContain(text)),
  };
}

const soakOf = (goal: object) => async (context: Context) =>
  (await waitForGates(context, { timeout: 60, soak: 100, ...goal })).findings;

test("at the cordon, a restarting etcd member is waited for, and a silent one does not count", async ({
  cluster,
}) => {
  const nodes = await cluster.nodes(3, { controlPlane: true });
  const pods = await Promise.all(nodes.map((node) => etcdPod(cluster, node)));
  const check = (seconds: number) =>
    start(cluster, async (context) =>
      checkQuorum(context, await context.read.list("Node"), ["node1"], seconds),
    );

  await cluster.behave(pods[1]!, { state: "unready" });
  await cluster.waitFor(pods[1]!, ({ status }) => !status.containerStatuses[0].ready);
  expect(codesOf(await check(0).result)).toEqual(["QuorumAtRisk"]);
  const patient = check(60);
  await patient.waitsFor("node2 (its etcd pod is not ready)");
  await cluster.behave(pods[1]!, { state: "ready" });
  expect((await patient.result).findings).toEqual([]);

  await kubelet.stop("node3");
  const renewTime = new Date(Date.now() - 16_000).toISOString().replace("Z", "000Z");
  await cluster.patch(["Lease", "node3", "kube-node-lease"], { spec: { renewTime } });
  expect((await check(0).result).msg).toContain("node3 (its kubelet has been silent");
});

test("at the cordon, with etcd out of sight, the only Ready control-plane node stays", async ({
  cluster,
}) => {
  await cluster.nodes(2, { controlPlane: true });
  const check = () =>
    start(cluster, async (context) => checkQuorum(context, await context.read.list("Node"), ["node1"], 0));
  expect((await check().result).findings).toEqual([]);

  await kubelet.stop("node2");
  await cluster.api.patch("/api/v1/nodes/node2/status", {
    status: { conditions: [{ type: "Ready", status: "Unknown" }] },
  });
  expect((await check().result).msg).toContain("the API would be down: node2 (its node is not Ready)");
});

test.concurrent("statuses from before a quick reboot do not count", async ({ cluster }) => {
  const name = await cluster.node();
  await Promise.all([cluster.daemonSet(), cluster.mirrorPod({ on: name })]);
  const before = markBoot((await cluster.get(["Node", name])) as any, (await cluster.podsOn(name)) as any);
  const wait = (bootId: string, seconds: number) =>
    start(cluster, (context) => waitForNode(context, { name, fresh: false, bootId, before }, seconds));
  expect((await wait(before.bootId!, 5).result).findings).toEqual([]);

  await kubelet.stop(name);
  expect((await wait("new", 1).result).msg).toContain("its host is in the boot new");
  await cluster.patchStatus(["Node", name], { nodeInfo: { bootID: "new" } });
  expect(codesOf(await wait("new", 1).result)).toEqual(["PodNotReady", "PodNotReady"]);

  await kubelet.restart(name, { quick: {} });
  const { bootID } = (await cluster.get(["Node", name])).status.nodeInfo;
  expect((await wait(bootID, 30).result).findings).toEqual([]);
});

test.concurrent(
  "new containers that a stepped clock makes look old count after a while",
  async ({ cluster }) => {
    const name = await cluster.node();
    await cluster.daemonSet();
    const before = markBoot((await cluster.get(["Node", name])) as any, (await cluster.podsOn(name)) as any);
    await kubelet.restart(name);
    const { bootID: bootId } = (await cluster.get(["Node", name])).status.nodeInfo;
    const goal = { name, fresh: false, bootId, before, bootedAt: Date.now() + 3_600_000 };

    const wait = start(cluster, (context) => waitForNode(context, goal, 8));

    await wait.waitsFor("its status is from before the reboot");
    expect((await wait.result).findings).toEqual([]);
  },
);

test.concurrent(
  "NVIDIA's driver for the old kernel is not waited for, but other DaemonSets are",
  async ({ cluster }) => {
    const KERNEL = "feature.node.kubernetes.io/kernel-version.full";
    const name = await cluster.node({ labels: { [KERNEL]: "6.8.0-1", gpu: "true" } });
    await Promise.all([
      cluster.daemonSet({ name: "driver", podSpec: { nodeSelector: { [KERNEL]: "6.8.0-1" } } }),
      cluster.daemonSet({ name: "plugin", podSpec: { nodeSelector: { gpu: "true" } } }),
    ]);
    const readyPods = nodePodsBaseline((await cluster.podsOn(name)) as any);
    await cluster.patch(["Node", name], { metadata: { labels: { [KERNEL]: "6.8.0-2", gpu: null } } });
    await eventually(async () => expect(await cluster.podsOn(name)).toEqual([]));

    const { result } = start(cluster, (context) =>
      waitForNode(context, { name, fresh: false, readyPods }, 1),
    );

    expect((await result).findings).toMatchObject([{ code: "NoPodsCreated", object: { name: "plugin" } }]);
  },
);

test.concurrent("under the cordon, only a DaemonSet pod that has started is put off", async ({ cluster }) => {
  const name = await cluster.node();
  await cluster.daemonSet({ state: "unready" });
  const wait = () =>
    start(cluster, (context) => waitForNode(context, { name, fresh: false, beforeUncordon: true }, 3)).result;
  expect((await wait()).findings).toMatchObject([{ code: "PodNotReady", severity: "info" }]);

  await cluster.daemonSet({ state: "image-pull" });
  expect(codesOf(await wait())).toEqual(["PodNotReady", "PodNotReady"]);
});

test.concurrent.for(["node", "DaemonSet", "Deployment"])(
  "the soak fails when a %s goes bad",
  async (what, { cluster }) => {
    const node = await cluster.node();
    const workload = await (what === "Deployment" ? cluster.deployment() : cluster.daemonSet());
    const { apiVersion, kind, metadata } = workload;
    const workloads = what === "Deployment" ? [{ apiVersion, kind, ...metadata, ready: 1 }] : [];
    const soak = start(cluster, soakOf({ nodes: [node], workloads }));
    await soak.waitsFor("seconds left");

    if (what === "node") await kubelet.kill(node);
    else await cluster.behave((await cluster.podsOf(workload))[0]!, { state: "crash-loop" });

    const result = await soak.result;
    expect(codesOf(result)).toContain(what === "node" ? "NodeNotReady" : "PodNotReady");
    expect(result.msg).toContain("during the soak");
  },
);

test.concurrent("time in which a gate cannot be read does not count as soak", async ({ cluster, proxy }) => {
  const resource = { api_version: "v1", kind: "Namespace", name: cluster.namespace };
  const soak = start(
    proxy,
    soakOf({ gates: [{ name: "mine", resource, expr: "true" }], soak: 3, timeout: 2 }),
  );
  await soak.waitsFor("left");

  proxy.answer(listOf("namespaces"), { status: 400 }, { times: Infinity });

  expect(codesOf(await soak.result)).toEqual(["GateClosed", "NotChecked"]);
});
