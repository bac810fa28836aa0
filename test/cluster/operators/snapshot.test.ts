import { expect, test, type Manifest } from "../../support/index.ts";
import { installKinds } from "../../support/operators/kinds.ts";
import { shippedAccount } from "../../support/rbac.ts";

test("a snapshot has the objects of the operators that are installed, as far as the account may read", async ({
  cluster,
}) => {
  await installKinds(cluster, "Volume", "Setting");
  await Promise.all([
    cluster.create({
      kind: "Volume",
      metadata: { name: "data" },
      spec: { numberOfReplicas: 1, fromBackup: "hush" },
    }),
    cluster.create({ kind: "Setting", metadata: { name: "node-drain-policy" }, value: "always-allow" }),
    cluster.create({ kind: "Setting", metadata: { name: "backup-target" }, value: "hush" }),
  ]);
  const [shipped, narrow] = await Promise.all([
    shippedAccount(cluster, "plan"),
    cluster.account([{ apiGroups: [""], resources: ["nodes", "pods"], verbs: ["list"] }]),
  ]);
  const [whole, partial] = await Promise.all(
    [shipped, narrow].map(async ({ kubeconfig }) =>
      (await cluster.runCli(["snapshot", "--kubeconfig", kubeconfig])).json(),
    ),
  );

  expect(whole!.slipway).toMatchObject({ forbidden: [], deprecatedApis: expect.any(Array) });
  expect(
    whole!.items.filter(({ apiVersion }: Manifest) => apiVersion.startsWith("longhorn.io/")),
  ).toMatchObject([
    { kind: "Volume", spec: { numberOfReplicas: 1 } },
    { kind: "Setting", value: "always-allow" },
  ]);
  expect(JSON.stringify(whole)).not.toContain("hush");
  expect(partial!.slipway.forbidden).toEqual(expect.arrayContaining(["LonghornVolume", "/metrics"]));
});
