import { describe, expect, test, waitFor, type Cluster, type Manifest } from "../../support/index.ts";

/** An object of a new kind that has no scale subresource. */
async function ownerIn(cluster: Cluster, spec: Manifest = {}): Promise<Manifest> {
  const [group, kind] = [`${cluster.id}.example.test`, `PodSet${cluster.id}`];
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  await cluster.create({
    kind: "CustomResourceDefinition",
    metadata: { name: `podsets.${group}` },
    spec: { group, scope: "Namespaced", names: { kind, plural: "podsets" }, versions },
  });
  await waitFor("the kind to be served", () => cluster.api.get(`/apis/${group}/v1`).catch(() => undefined));
  return cluster.create({ kind, metadata: { name: "brokers" }, spec });
}

const look = (cluster: Cluster, workloads: Manifest[], more: Manifest = {}) =>
  cluster.runModule("wait_for_workloads", { workloads, timeout: 1, ...more });

describe.concurrent("an owner without a scale subresource", () => {
  test("is waited for until it has as many ready pods as before the drain", async ({ cluster }) => {
    const [[first, second], owner] = await Promise.all([cluster.nodes(2), ownerIn(cluster)]);
    await Promise.all([cluster.pod({ owner, on: first }), cluster.pod({ owner, on: second })]);
    const { workloads } = await cluster.runModule("drain", { name: first });
    expect(workloads).toMatchObject([{ kind: owner.kind, name: "brokers", desired: 2, ready: 2 }]);

    const { kubeconfig } = await cluster.account([{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }]);
    for (const missing of await Promise.all([
      look(cluster, workloads),
      look(cluster, workloads, { kubeconfig }),
    ]))
      expect(missing).toMatchObject({ failed: true, workloads: [{ desired: 2, ready: 1 }] });

    const late = await cluster.pod({ owner, on: second, state: "unready" });
    const waiting = cluster.runCli(["wait-for-workloads", "-n", cluster.namespace, "-o", "json"]);
    await waiting.waitForOutput("/brokers");
    await cluster.behave(late, { state: "ready" });
    expect((await waiting).json()).toMatchObject({ failed: false, workloads: [{ desired: 2, ready: 2 }] });
  });

  test("is not waited for while its node is cordoned, nor once it has ended or is gone", async ({
    cluster,
  }) => {
    const node = await cluster.node();
    const owner = await ownerIn(cluster, { nodeID: node });
    await cluster.pod({ owner, on: node });
    const { workloads } = await cluster.runModule("drain", { name: node });

    expect(await look(cluster, workloads)).toMatchObject({ failed: false });
    await cluster.uncordon(node);
    expect(await look(cluster, workloads)).toMatchObject({
      failed: true,
      findings: [{ code: "NoPodsCreated" }],
    });
    await cluster.patch(owner, { status: { phase: "Succeeded" } });
    expect(await look(cluster, workloads)).toMatchObject({ failed: false });
    await cluster.remove(owner);
    expect(await look(cluster, workloads)).toMatchObject({ failed: false });
  });

  test("is not waited for if its pods run to an end", async ({ cluster }) => {
    const [node, owner] = await Promise.all([cluster.node(), ownerIn(cluster)]);
    await cluster.pod({ owner, on: node, podSpec: { restartPolicy: "Never" } });

    expect(await cluster.runModule("drain", { name: node, accept: ["JobInterrupted"] })).toMatchObject({
      failed: false,
      workloads: [],
    });
  });
});
