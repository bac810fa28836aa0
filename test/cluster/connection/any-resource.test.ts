import { openConnection } from "../../support/connection.ts";
import { describe, eventually, expect, requestTo, test } from "../../support/index.ts";

const secrets = { apiVersion: "v1", plural: "secrets" };

describe.concurrent("beyond the typed kinds", () => {
  test("a resource is listed in pages and watched, and one that is not served is not empty", async ({
    cluster,
  }) => {
    using client = openConnection({ kubeconfig: cluster.kubeconfig, chunk_size: 1 });
    const query = { namespace: cluster.namespace, labelSelector: "ours" };
    expect(await client.read.listAny(secrets, query)).toEqual([]);
    const view = (await client.read.watchAny(secrets, query, () => {}))!;

    for (const name of ["a", "b"])
      await cluster.create({ apiVersion: "v1", kind: "Secret", metadata: { name, labels: { ours: "yes" } } });

    await eventually(() => expect(view.items.size).toBe(2));
    expect(await client.read.listAny(secrets, query)).toHaveLength(2);
    for (const unserved of [
      { apiVersion: "example.test/v1", plural: "queues" },
      { apiVersion: "v1", plural: "queues" },
    ]) {
      expect(await client.read.listAny(unserved)).toBeUndefined();
      expect(await client.read.watchAny(unserved, {}, () => {})).toBeUndefined();
    }
  });

  test("text comes with its status, and a 500 is not asked for again", async ({ proxy }) => {
    using client = openConnection({ kubeconfig: proxy.kubeconfig });
    proxy.answer(requestTo("GET", "/readyz"), { status: 500, body: "[-]etcd failed" });
    expect(await client.read.fetchText(["readyz"], { verbose: "1" })).toEqual({
      status: 500,
      text: "[-]etcd failed",
    });
    expect(await client.read.fetchText(["readyz"], { verbose: "1" })).toMatchObject({
      status: 200,
      text: expect.stringContaining("[+]etcd ok"),
    });
    await expect(client.read.fetchText(["readyz"], { verbose: "1" }, 10)).rejects.toThrow(
      "longer than 10 bytes",
    );
  });

  test("permissions are asked for any resource or path", async ({ cluster }) => {
    const { kubeconfig } = await cluster.account([
      { apiGroups: ["example.test"], resources: ["queues"], verbs: ["list"] },
    ]);
    using client = openConnection({ kubeconfig });
    const asked = [
      { verb: "list", resource: { apiVersion: "example.test/v1", plural: "queues" } },
      { verb: "list", resource: secrets },
      { verb: "get", path: "/readyz" },
      { verb: "get", path: "/metrics" },
    ];
    expect(await Promise.all(asked.map((one) => client.read.may(one)))).toEqual([true, false, true, false]);
    expect((await client.read.fetchText(["metrics"])).status).toBe(403);
  });

  test("a dry run stores nothing, and a ConfigMap is deleted only as it was read", async ({ cluster }) => {
    using check = openConnection({ kubeconfig: cluster.kubeconfig }, { checkMode: true });
    using client = openConnection({ kubeconfig: cluster.kubeconfig });
    const metadata = { namespace: cluster.namespace, name: "settings" };

    expect((await check.read.dryRunCreate("ConfigMap", { metadata })).metadata.uid).toMatch(/-/);
    await expect(
      check.read.dryRunCreate("ConfigMap", { metadata, data: { "a b": "" } }),
    ).rejects.toMatchObject({ status: 422 });
    expect(check.write.journal).toEqual([]);

    const first = await client.write.create("ConfigMap", { metadata });
    const second = await client.write.patch("ConfigMap", first, { data: { a: "b" } });
    await check.write.deleteConfigMap(second);
    await expect(client.write.deleteConfigMap(first)).rejects.toMatchObject({ status: 409 });
    await client.write.deleteConfigMap(second);
    await client.write.deleteConfigMap(second);
    expect(await client.read.get("ConfigMap", metadata)).toBeUndefined();
    expect(client.write.journal.filter((line) => line.startsWith("delete"))).toHaveLength(1);
  });
});
