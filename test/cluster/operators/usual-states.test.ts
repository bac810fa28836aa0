import { expect, test, type Cluster, type Manifest } from "../../support/index.ts";
import { installKinds } from "../../support/operators/kinds.ts";
import { codesOf } from "../../support/results.ts";

const errorsOf = ({ findings }: Manifest) =>
  findings.filter(({ severity }: Manifest) => severity === "error");

/** Longhorn's instance manager on each node, under its budget. */
async function longhornOn(cluster: Cluster, nodes: string[]): Promise<void> {
  await installKinds(cluster, "Volume", "Replica", "Setting", "InstanceManager");
  await Promise.all(
    nodes.map(async (on) => {
      const owner = await cluster.create({
        kind: "InstanceManager",
        metadata: { name: on },
        spec: { nodeID: on },
      });
      const labels = { "longhorn.io/component": "instance-manager", "longhorn.io/node": on };
      await cluster.budget(await cluster.pod({ on, owner, labels }), { minAvailable: 1 });
    }),
  );
}

async function volume(cluster: Cluster, name: string, replicasOn: string[], more: Manifest = {}) {
  const status = {
    state: "attached",
    robustness: "healthy",
    kubernetesStatus: { pvName: name },
    ...more.status,
  };
  const spec = { numberOfReplicas: replicasOn.length || 1, ...more.spec };
  await cluster.create({ kind: "Volume", metadata: { name }, spec, status });
  for (const nodeID of replicasOn) {
    const spec = { volumeName: name, nodeID, healthyAt: "2026-01-01T00:00:00Z", failedAt: "" };
    await cluster.create({ kind: "Replica", metadata: { name: `${name}-${nodeID}` }, spec });
  }
}

test("Longhorn: a replica on a cordoned node does not count, and a setting frees a volume attached by hand", async ({
  cluster,
}) => {
  const [a, b, c] = await cluster.nodes(3);
  await longhornOn(cluster, [a, b, c]);
  const byHand = { status: { currentNodeID: c, kubernetesStatus: { pvName: "" } } };
  await Promise.all([
    volume(cluster, "data", [a, b]),
    volume(cluster, "repair", [a, b, c], byHand),
    cluster.cordon(b),
  ]);
  const blockers = (name: string) =>
    Promise.all([
      cluster.runModule("upgrade_plan", { nodes: [name] }).then(errorsOf),
      cluster.runModule("drain", { name }, { check: true }).then(errorsOf),
    ]);

  for (const errors of await blockers(a))
    expect(errors).toMatchObject([
      { code: "BudgetNeverAllows", remedy: expect.stringContaining(`uncordon ${b}`) },
    ]);
  for (const errors of await blockers(c))
    expect(errors).toMatchObject([{ remedy: expect.stringContaining("detach-manually-attached-volumes") }]);

  const name = "detach-manually-attached-volumes-when-cordoned";
  await Promise.all([
    cluster.create({ kind: "Setting", metadata: { name }, value: "true" }),
    cluster.uncordon(b),
  ]);
  expect([await blockers(a), await blockers(c)].flat(2)).toEqual([]);
});

test("Longhorn: a wave leaves a replica that counts, and takes no more shards than there is parity", async ({
  cluster,
}) => {
  const [a, b, c, d] = await cluster.nodes(4);
  await longhornOn(cluster, [a, b, c, d]);
  const dataLayout = { type: "sharded", dataChunks: 2, parityChunks: 2 };
  await volume(cluster, "sharded", [], { spec: { dataLayout } });
  const plan = (nodes: string[]) => cluster.runModule("upgrade_plan", { nodes, max_unavailable: 4 });
  const sizesOf = ({ waves }: Manifest) => waves.map(({ length }: string[]) => length);

  const sharded = await plan([a, b, c, d]);
  expect([errorsOf(sharded), Math.max(...sizesOf(sharded))]).toEqual([[], 2]);

  await Promise.all([volume(cluster, "data", [a, b, c]), cluster.cordon(c)]);
  expect(sizesOf(await plan([a, b]))).toEqual([1, 1]);
});

test("Zalando: when the switchover does not come, the remedy is a new cordon", async ({ cluster }) => {
  const [a, b] = await cluster.nodes(2);
  await installKinds(cluster, "postgresql");
  const owner = await cluster.create({
    kind: "postgresql",
    metadata: { name: "db" },
    spec: { numberOfInstances: 2 },
  });
  const labels = (role: string) => ({ application: "spilo", "cluster-name": "db", "spilo-role": role });
  const [primary] = await Promise.all([
    cluster.pod({ on: a, owner, labels: labels("master") }),
    cluster.pod({ on: b, owner, labels: labels("replica") }),
  ]);
  await cluster.budget(primary, { name: "postgres-db-pdb", minAvailable: 1 });

  const result = await cluster.runModule("drain", { name: a, timeout: 2 });

  expect(errorsOf(result)).toMatchObject([{ remedy: expect.stringMatching(/uncordon the node.*again/) }]);
});

test("KubeVirt: a hotplug pod goes with its VM, whose emptyDirs matter only if they hold a disk that is lost", async ({
  cluster,
}) => {
  const [on] = await cluster.nodes(2);
  await installKinds(cluster, "VirtualMachineInstance");
  const machine = await cluster.create({
    kind: "VirtualMachineInstance",
    metadata: { name: "vm" },
    spec: { evictionStrategy: "None", volumes: [{ name: "scratch", emptyDisk: { capacity: "1Gi" } }] },
    status: { conditions: [{ type: "LiveMigratable", status: "True" }] },
  });
  const emptyDirs = (...names: string[]) => names.map((name) => ({ name, emptyDir: {} }));
  const launcher = await cluster.pod({
    on,
    owner: machine,
    labels: { "kubevirt.io": "virt-launcher" },
    volumes: emptyDirs("private", "public", "sockets", "libvirt-runtime", "ephemeral-disks"),
    podSpec: { restartPolicy: "Never" },
  });
  const claim = await cluster.pvc({ volume: await cluster.pv() });
  await cluster.pod({
    name: "hp-volume",
    on,
    owner: launcher,
    labels: { "kubevirt.io": "hotplug-disk" },
    claims: [claim.metadata.name],
    volumes: emptyDirs("hotplug-disks"),
    podSpec: {
      tolerations: [{ key: "node.kubernetes.io/unschedulable", operator: "Exists", effect: "NoSchedule" }],
    },
  });
  const blockers = () =>
    Promise.all([
      cluster.runModule("upgrade_plan", { nodes: [on], accept: ["Downtime"] }).then(codesOf),
      cluster.runModule("drain", { name: on }, { check: true }).then(codesOf),
    ]);

  expect(await blockers()).toEqual([["LocalData"], ["LocalData"]]);
  expect(codesOf(await cluster.runModule("drain", { name: on }))).toEqual(["LocalData"]);
  await cluster.patch(machine, { spec: { evictionStrategy: "LiveMigrate" } });
  expect(await blockers()).toEqual([[], []]);

  const webhook = await cluster.evictionWebhook(
    ({ name }) => name === "hp-volume" && "cannot evict hotplug pod",
  );
  expect(await cluster.runModule("drain", { name: on, timeout: 20 })).toMatchObject({ failed: false });
  expect(webhook.asked.map(({ name }) => name)).toEqual([launcher.metadata.name]);
  expect(
    await cluster.runModule("wait_for_unmount", {
      name: on,
      mountinfo_path: cluster.mountinfoPath(on),
      timeout: 30,
    }),
  ).toMatchObject({
    failed: false,
    findings: [],
  });
});
