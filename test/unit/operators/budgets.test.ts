import { expect, test } from "vitest";
import { operatorOf } from "../../../src/core/operators/operators.ts";
import { SnapshotReader } from "../../../src/core/snapshot/snapshot.ts";
import type { Manifest } from "../../sandbox/api.ts";
import {
  app,
  HOST,
  mounting,
  node,
  nodes,
  nodeTerms,
  planOf,
  storage,
  type AppSketch,
  type Sketch,
} from "../plan/sketch.ts";

type Labels = Record<string, string>;

const ownedBy = (apiVersion: string, kind: string, name: string) => [
  { apiVersion, kind, name, controller: true },
];

function pod(
  name: string,
  on: string,
  labels: Labels,
  ownerReferences: Manifest[],
  more: AppSketch = {},
): Manifest {
  return app(name, [on], { kind: "bare", metadata: { name, labels, ownerReferences }, ...more })[0]!;
}

function object(apiVersion: string, kind: string, name: string, rest: Manifest): Manifest {
  return { apiVersion, kind, metadata: { name, namespace: "shop" }, ...rest };
}

function budget(name: string, matchLabels: Labels, spec: Manifest = { minAvailable: 1 }): Manifest {
  return object("policy/v1", "PodDisruptionBudget", name, { spec: { selector: { matchLabels }, ...spec } });
}

function longhorn(
  replicasOn?: string[],
  policy?: string,
  { attachedTo = "", on = ["n1", "n2"] } = {},
): Sketch {
  const api = "longhorn.io/v1beta2";
  const labels = (name: string) => ({
    "longhorn.io/component": "instance-manager",
    "longhorn.io/node": name,
  });
  const status = {
    state: attachedTo ? "attached" : "detached",
    robustness: "healthy",
    currentNodeID: attachedTo,
  };
  return [
    on.map((name) => pod(`manager-${name}`, name, labels(name), ownedBy(api, "InstanceManager", name))),
    budget("manager", labels("n1")),
    replicasOn
      ? [
          object(api, "Volume", "data", { spec: { numberOfReplicas: replicasOn.length }, status }),
          ...replicasOn.map((nodeID) =>
            object(api, "Replica", nodeID, { spec: { volumeName: "data", nodeID } }),
          ),
        ]
      : [],
    policy ? object(api, "Setting", "node-drain-policy", { value: policy }) : [],
  ];
}

function postgres(homes: string[], unready?: number): Sketch {
  const labels = (role: string) => ({ "cnpg.io/cluster": "db", "cnpg.io/instanceRole": role });
  const owner = ownedBy("postgresql.cnpg.io/v1", "Cluster", "db");
  return [
    homes.map((on, index) =>
      pod(`db-${index}`, on, labels(index ? "replica" : "primary"), owner, {
        unready: index === unready ? [0] : [],
      }),
    ),
    budget("db-primary", labels("primary")),
  ];
}

function zalando(homes = ["n1", "n2"], unready?: number): Sketch {
  const labels = (role: string) => ({ application: "spilo", "cluster-name": "db", "spilo-role": role });
  const owner = ownedBy("apps/v1", "StatefulSet", "db");
  return [
    homes.map((on, index) =>
      pod(`db-${index}`, on, labels(index ? "replica" : "master"), owner, {
        unready: index === unready ? [0] : [],
      }),
    ),
    budget("postgres-db-pdb", labels("master")),
  ];
}

function rook(): Sketch {
  const osd = (on: string, id: number) =>
    app(`osd${id}`, [on], {
      metadata: { labels: { app: "rook-ceph-osd", "pod-template-hash": "5c" } },
      spec: { nodeSelector: { [HOST]: on } },
    });
  return [
    ...["n1", "n1", "n2"].map(osd),
    budget("rook-ceph-osd", { app: "rook-ceph-osd" }, { maxUnavailable: 1 }),
  ];
}

function rookWithAnOsdDown(): Sketch {
  const osd = (on: string) => ({ app: "rook-ceph-osd", "topology-location-host": on });
  const owner = (name: string) => ownedBy("apps/v1", "ReplicaSet", name);
  return [
    pod("osd0", "n1", osd("n1"), owner("osd0")),
    pod("osd1", "n2", osd("n2"), owner("osd1"), { unready: [0] }),
    budget("rook-ceph-osd-host-n1", osd("n1"), { maxUnavailable: 0 }),
  ];
}

function kafka(minAvailable: number, hasCleaner: boolean): Sketch {
  const labels = { "strimzi.io/cluster": "bus" };
  const owner = ownedBy("core.strimzi.io/v1beta2", "StrimziPodSet", "bus-kafka");
  return [
    ["n1", "n2"].map((on) => pod(`bus-${on}`, on, labels, owner)),
    budget("bus-kafka", labels, { minAvailable }),
    hasCleaner ? app("strimzi-drain-cleaner", ["n2"]) : [],
  ];
}

function elastic(masters: number, unready?: number): Sketch {
  const cluster = { "elasticsearch.k8s.elastic.co/cluster-name": "logs" };
  const labels = (index: number) => ({
    ...cluster,
    "elasticsearch.k8s.elastic.co/node-master": String(index < masters),
  });
  return [
    ["n1", "n2"].map((on, index) =>
      pod(`logs-${index}`, on, labels(index), ownedBy("apps/v1", "StatefulSet", "logs"), {
        unready: index === unready ? [0] : [],
      }),
    ),
    budget("logs-es-default", cluster, { minAvailable: 2 }),
  ];
}

function machine({
  hasBudget = false,
  migratable = "True",
  evictionStrategy = "LiveMigrate",
  cpu = 1,
}): Sketch {
  const labels = { "kubevirt.io": "virt-launcher" };
  return [
    pod("launcher", "n1", labels, ownedBy("kubevirt.io/v1", "VirtualMachineInstance", "vm"), { cpu }),
    hasBudget ? budget("kubevirt-disruption-budget-x", labels) : [],
    object("kubevirt.io/v1", "VirtualMachineInstance", "vm", {
      spec: { evictionStrategy },
      status: { conditions: [{ type: "LiveMigratable", status: migratable }] },
    }),
  ];
}

const planFor = (sketch: Sketch, args = {}) =>
  planOf([node("n1", { cpu: 8 }), node("n2"), ...sketch], { nodes: ["n1"], ...args });

test.for<[string, Sketch]>([
  ["Longhorn, from pods and budgets alone", longhorn()],
  ["Longhorn, with a replica elsewhere", longhorn(["n1", "n2"])],
  ["Longhorn, with another node's only replica", longhorn(["n2"])],
  [
    "Longhorn, which copies a last replica away",
    longhorn(["n1"], "block-for-eviction-if-contains-last-replica"),
  ],
  ["Longhorn, which copies every replica away", longhorn(["n1"], "block-for-eviction")],
  ["Longhorn, which lets a stopped replica go", longhorn(["n1"], "allow-if-replica-is-stopped")],
  ["Longhorn, which lets any replica go", longhorn(["n1"], "always-allow", { attachedTo: "n2" })],
  ["CloudNativePG", postgres(["n1", "n2"])],
  ["Zalando", zalando()],
  ["Rook, with two OSDs on the node", rook()],
  ["Strimzi, with its Drain Cleaner", kafka(2, true)],
  ["ECK, while it is not green", elastic(2)],
  ["KubeVirt", machine({ hasBudget: true })],
])("an operator lifts its own budget: %s", ([name, sketch]) => {
  const { feasible, findings, downtime } = planFor(sketch);
  expect([feasible, downtime]).toEqual([true, []]);
  expect(findings[0]).toMatchObject({
    code: "BudgetManaged",
    message: expect.stringContaining(name.split(",")[0]!),
  });
});

test.for<[string, Sketch, string, string]>([
  ["a one-replica Longhorn volume", longhorn(["n1"]), "BudgetNeverAllows", "node-drain-policy"],
  [
    "a last replica that another node keeps running",
    longhorn(["n1"], "allow-if-replica-is-stopped", { attachedTo: "n2" }),
    "BudgetNeverAllows",
    "second replica",
  ],
  [
    "a replica with no node to be copied to",
    longhorn(["n1", "n2"], "block-for-eviction"),
    "BudgetNeverAllows",
    "add a Longhorn node",
  ],
  [
    "a last replica with no node to be copied to",
    longhorn(["n1"], "block-for-eviction-if-contains-last-replica", { on: ["n1"] }),
    "BudgetNeverAllows",
    "always-allow",
  ],
  [
    "a last replica on the only Longhorn node",
    longhorn(["n1"], undefined, { on: ["n1"] }),
    "BudgetNeverAllows",
    "always-allow",
  ],
  [
    "a last replica under a policy that is not known",
    longhorn(["n1"], "new"),
    "BudgetNeverAllows",
    "second replica",
  ],
  [
    "a Zalando primary with no ready replica",
    zalando(["n1", "n2"], 1),
    "BudgetExhausted",
    "fix the replicas",
  ],
  ["an OSD while another domain's is down", rookWithAnOsdDown(), "BudgetExhausted", "fix the OSDs"],
  ["Elasticsearch with a pod down", elastic(2, 1), "BudgetExhausted", "fix the pods"],
  ["a lone CloudNativePG instance", postgres(["n1"]), "BudgetNeverAllows", "spec.enablePDB: false"],
  ["a primary whose replica is down", postgres(["n1", "n2"], 1), "BudgetExhausted", "fix the instances"],
  [
    "a Longhorn volume that was attached by hand",
    [
      ...longhorn(),
      object("longhorn.io/v1beta2", "Volume", "repair", {
        status: { state: "attached", currentNodeID: "n1", kubernetesStatus: { pvName: "" } },
      }),
    ],
    "BudgetNeverAllows",
    "detach",
  ],
  [
    "a primary that shares its node with a replica on local storage",
    postgres(["n1", "n1"])
      .flat()
      .map((one) => (one.kind === "Pod" ? { ...one, spec: { ...one.spec, ...mounting("disk") } } : one))
      .concat(storage("disk", { nodeAffinity: { required: nodeTerms(HOST, "n1") } })),
    "PinnedToNode",
    "replace db-1",
  ],
  ["Kafka with no Drain Cleaner", kafka(2, false), "BudgetNeverAllows", "Drain Cleaner"],
  ["Elasticsearch's only master", elastic(1), "BudgetNeverAllows", "add a master node"],
  ["a VM that cannot migrate", machine({ migratable: "False" }), "EvictionDenied", "evictionStrategy"],
  [
    "such a VM under a budget",
    machine({ migratable: "False", hasBudget: true }),
    "BudgetNeverAllows",
    "evictionStrategy",
  ],
  ["a VM with no room to migrate to", machine({ cpu: 6 }), "NoCapacity", "add a node"],
])("%s blocks, with a remedy that fits it", ([, sketch, code, remedy]) => {
  const { feasible, findings } = planFor(sketch);
  expect(feasible).toBe(false);
  expect(findings[0]).toMatchObject({ code, remedy: expect.stringContaining(remedy) });
  expect(findings[0]!.remedy).not.toContain("scale");
});

test.for<[string, Sketch, string[]]>([
  ["Kafka's usual budget is an ordinary one", kafka(1, false), []],
  ["a VM that migrates has no downtime", machine({}), []],
  ["a VM that is shut down has", machine({ evictionStrategy: "None", migratable: "False" }), ["Downtime"]],
])("%s", ([, sketch, codes]) => expect(planFor(sketch).findings.map(({ code }) => code)).toEqual(codes));

test("a user's own budget over an operator's pod still counts", () => {
  const own = budget("mine", { "cnpg.io/cluster": "db" }, { minAvailable: 2 });
  expect(planFor([...postgres(["n1", "n2"]), own]).said).toContain("error BudgetNeverAllows db-0 on n1");
});

test("a primary on the only node has nowhere to switch to", () =>
  expect(planOf([nodes(1), ...postgres(["n1", "n1"])]).findings[0]!.message).toContain("no other node"));

test("a node that an interrupted roll has out still counts as Longhorn's", () => {
  const [manager] = longhorn(["n1"], "block-for-eviction", { on: ["n1"] }).flat();
  const custom = {
    LonghornSetting: [object("", "Setting", "node-drain-policy", { value: "block-for-eviction" })],
    LonghornReplica: [object("", "Replica", "one", { spec: { volumeName: "data", nodeID: "n1" } })],
  };
  const blocks = (nodesOut: string[]) =>
    operatorOf(manager as never)!.blocks!(
      { pod: manager, companions: [manager], custom, nodesOut } as never,
      {} as never,
    );
  expect(blocks([])).toBeDefined();
  expect(blocks(["n2"])).toBeUndefined();
});

test("Zalando's primary on the only node has nowhere to switch to", () =>
  expect(planOf([nodes(1), ...zalando(["n1", "n1"])]).said).toContain("error BudgetNeverAllows db-0 on n1"));

test("a second instance alone is no remedy on the only node", () =>
  expect(planOf([nodes(1), ...postgres(["n1"])]).findings[0]!.remedy).toContain("add a node"));

test("Zalando's only instance is known from its pods", () =>
  expect(planFor(zalando(["n1"])).findings[0]!.message).toContain("the database goes down"));

test("a VM is not told to run twice", () =>
  expect(planFor(machine({ evictionStrategy: "None" })).findings[0]!.remedy).toContain("evictionStrategy"));

test("KubeVirt does not promise to move a VM that is another controller's to move", () =>
  expect(planFor(machine({ evictionStrategy: "External", hasBudget: true })).findings[0]!.message).toContain(
    "another controller",
  ));

test("a dump with a VM's pod and no VMs says what it could not see", () => {
  const reader = new SnapshotReader("dump");
  reader.document({ apiVersion: "v1", kind: "List", items: [node("n1"), machine({})[0]] });
  expect(JSON.stringify(reader.finish().findings)).toContain("no virtualmachineinstances.kubevirt.io");
});
