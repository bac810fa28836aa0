import fc from "fast-check";
import { expect, test } from "vitest";
import { outlineWaves } from "../../../src/core/plan/outline.ts";
import type { Manifest } from "../../sandbox/api.ts";
import { app, CONTROL_PLANE, node, nodes, planOf } from "./sketch.ts";

const names = (amount: number) => nodes(amount).map(({ metadata }) => metadata.name as string);
const told = ({ waves }: { waves: string[][] }) => waves.map((wave) => wave.join(" "));
const labelled = (name: string, home: string, labels: Manifest, namespace = "shop") =>
  app(name, [home], { metadata: { labels, namespace } });
const custom = (apiVersion: string, kind: string, name: string, spec: Manifest): Manifest => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "storage" },
  spec,
});

const primaryOn = (home: string): Manifest[] => {
  const labels = { "cnpg.io/cluster": "db", "cnpg.io/instanceRole": "primary" };
  const ownerReferences = [
    { apiVersion: "postgresql.cnpg.io/v1", kind: "Cluster", name: "db", controller: true },
  ];
  return app("db", [home], { metadata: { labels, ownerReferences } });
};

test("a node that holds a primary goes after the other zones too, and is not the canary", () => {
  const zoned = names(5).map((name, index) => node(name, { zone: index < 3 ? "a" : "b" }));
  const plan = planOf([zoned, primaryOn("n1")], { max_unavailable: 3 });
  expect(told(plan)).toEqual(["n2", "n3", "n4 n5", "n1"]);
  expect(plan.narrowed[1]!.reason).toMatch(/left in zone a, except .* primary/);
});

test("among control-plane nodes, one whose etcd member is down goes first and one with a primary last", () => {
  const etcd = (home: string, unready: number[]) =>
    app(`etcd-${home}`, [home], {
      kind: "bare",
      unready,
      metadata: { namespace: "kube-system", labels: { component: "etcd", tier: "control-plane" } },
    });
  const cluster = [nodes(3, CONTROL_PLANE), etcd("n1", []), etcd("n2", []), etcd("n3", [0]), primaryOn("n1")];
  expect(told(planOf([...cluster, node("a")]))).toEqual(["n3", "n2", "n1", "a"]);
});

test("the canary is the one that is named, or else a worker that pods can land on", () => {
  const gpu = node("a", { spec: { taints: [{ key: "gpu", effect: "NoSchedule" }] } });
  const cluster = [gpu, nodes(3), node("x", CONTROL_PLANE)];
  expect(told(planOf(cluster, { max_unavailable: 3 }))).toEqual(["x", "n1", "a n2 n3"]);
  expect(told(planOf(cluster, { max_unavailable: 3, canary: "n3" }))).toEqual(["x", "n3", "a n1 n2"]);
  expect(told(planOf(cluster, { nodes: ["n1", "n2"], canary: "n3" }))).toEqual(["n1", "n2"]);
  expect(() => planOf(cluster, { canary: "x" })).toThrow("x is a control-plane node");
  expect(() => planOf(cluster, { canary: "n9" })).toThrow('"n9" is not a node');
});

test("no wave is wider than the limit of any node in it", () => {
  const limits = fc.dictionary(fc.constantFrom(...names(9)), fc.integer({ min: 1, max: 5 }));
  fc.assert(
    fc.property(limits, (limits) => {
      const { waves } = planOf(nodes(9), { max_unavailable: 4, limits });
      expect(waves.flat().sort()).toEqual(names(9));
      for (const wave of waves)
        expect(wave.length).toBeLessThanOrEqual(Math.min(4, ...wave.map((name) => limits[name] ?? 4)));
    }),
    { seed: 1, numRuns: 15 },
  );
  const plan = planOf(nodes(6), { max_unavailable: 4, limits: { n2: 2 } });
  expect(told(plan)).toEqual(["n1", "n3 n4 n5 n6", "n2"]);
});

const KINDS = ["storage", "storage", "", "web", "web", "web", "web", "web"];
const pooled = [
  node("x", { labels: { ...CONTROL_PLANE.labels, kind: "web" } }),
  KINDS.map((kind, index) => node(`n${index + 1}`, { labels: { kind } })),
];
const WEB = { selector: "kind=web", max_unavailable: 3 };
const STORAGE = { selector: "kind=storage", max_unavailable: 1, soak: "10m" };

test.for([
  ["in their order, the rest last", { pools: [WEB, STORAGE] }, "x|n4|n5 n6 n7|n8|n1|n2|n3"],
  [
    "with the roll's limit",
    { pools: [{ selector: "kind=web" }], max_unavailable: 2 },
    "x|n4|n5 n6|n7 n8|n1 n2|n3",
  ],
  ["a percentage of the pool", { pools: [{ ...WEB, max_unavailable: "40%" }] }, "x|n4|n5 n6|n7 n8|n1|n2|n3"],
  ["the first that matches", { pools: [STORAGE, { ...WEB, selector: "kind" }] }, "x|n1|n2|n3 n4 n5|n6 n7 n8"],
  [
    "below a host's own limit",
    { pools: [WEB], max_unavailable: 2, limits: { n5: 1 } },
    "x|n4|n6 n7 n8|n5|n1 n2|n3",
  ],
  ["also when resumed", { pools: [WEB], inProgress: ["n1", "n4", "n5"] }, "n4 n5|n1|x|n6 n7 n8|n2|n3"],
] as [string, Manifest, string][])("waves go by pools: %s", ([, options, expected]) =>
  expect(told(planOf(pooled, options)).join("|")).toBe(expected),
);

test("a pool has its own soak and reasons, and one without nodes is named", () => {
  const plan = planOf(pooled, { pools: [{ selector: "kind=wbe" }, WEB, STORAGE], soak: 60 });
  expect(plan.canary).toBe("n4");
  expect(plan.estimate.waves.map(Math.floor)).toEqual([61, 61, 61, 61, 601, 601, 61]);
  expect(plan.narrowed.at(-1)).toEqual({ wave: 4, reason: "no other node is left in the pool kind=web" });
  expect(plan.said).toContain("warning NotChecked kind=wbe");
});

test("a wave never mixes plays, and the control plane goes in the inventory's order", () => {
  const cluster = [nodes(5), ["a", "b", "c"].map((name) => node(name, CONTROL_PLANE))];
  const plays = [
    ["c", "a"],
    ["n5", "n4", "n3", "b"],
    ["n2", "n1"],
  ];
  const plan = planOf(cluster, { plays, max_unavailable: 5 });
  expect(told(plan)).toEqual(["c", "a", "b", "n3", "n4 n5", "n1 n2"]);
});

const HEALTHY = { healthyAt: "2025-01-01T00:00:00Z" };
const replica = (nodeID: string, spec: Manifest = HEALTHY) =>
  custom("longhorn.io/v1beta2", "Replica", `data-${nodeID}`, { volumeName: "data", nodeID, ...spec });
const managers = names(5).flatMap((name) =>
  labelled(`manager-${name}`, name, { "longhorn.io/component": "instance-manager" }),
);

test.for([
  ["two replicas", [replica("n2"), replica("n3")], ["n2 n4 n5", "n3"]],
  ["three", [replica("n2"), replica("n3"), replica("n4")], ["n2 n3 n5", "n4"]],
  ["one on the canary", [replica("n1"), replica("n2"), replica("n3")], ["n2 n3 n4 n5"]],
  ["a failed one", [replica("n1", { failedAt: "now" }), replica("n2"), replica("n3")], ["n2 n4 n5", "n3"]],
  ["one being rebuilt", [replica("n1", {}), replica("n2"), replica("n3")], ["n2 n4 n5", "n3"]],
  ["a lone one, which no order helps", [replica("n2")], ["n2 n3 n4 n5"]],
  ["replicas that were not read", managers, ["n2", "n3", "n4", "n5"]],
  [
    "only its size known",
    [...managers, custom("longhorn.io/v1beta2", "Volume", "data", { numberOfReplicas: 3 })],
    ["n2 n3", "n4 n5"],
  ],
] as [string, Manifest[], string[]][])("a Longhorn volume keeps a replica: %s", ([, objects, expected]) => {
  const plan = planOf([nodes(5), objects], { max_unavailable: 4 });
  expect(told(plan).slice(1)).toEqual(expected);
  if (expected.length > 1) expect(plan.narrowed[1]!.reason).toContain("Longhorn volume");
});

const pool = (name: string, failureDomain?: string) =>
  custom("ceph.rook.io/v1", "CephBlockPool", name, { failureDomain });

test.for([
  ["no pool is known", [], ["n2 n6", "n3", "n4", "n5"]],
  ["pools by rack", [pool("a", "rack")], ["n2 n4 n6", "n3 n5"]],
  ["one pool by host", [pool("a", "rack"), pool("b")], ["n2 n6", "n3", "n4", "n5"]],
  [
    "a file system by host",
    [
      pool("a", "rack"),
      custom("ceph.rook.io/v1", "CephFilesystem", "f", { dataPools: [{ failureDomain: "host" }] }),
    ],
    ["n2 n6", "n3", "n4", "n5"],
  ],
] as [string, Manifest[], string[]][])("a wave takes one Ceph failure domain: %s", ([, pools, expected]) => {
  const osds = names(5).flatMap((name, index) =>
    labelled(
      `osd-${name}`,
      name,
      { app: "rook-ceph-osd", "topology-location-rack": `r${index % 2}` },
      "storage",
    ),
  );
  const pinned = osds.map((one) =>
    one.kind === "Pod"
      ? { ...one, spec: { ...one.spec, nodeSelector: { "kubernetes.io/hostname": one.spec.nodeName } } }
      : one,
  );
  const plan = planOf([nodes(6), pinned, pools], { max_unavailable: 5 });
  expect(told(plan).slice(1)).toEqual(expected);
  expect(plan.narrowed[1]!.reason).toMatch(/Ceph in storage would lose two failure domains/);
});

test("each wave that is narrower than asked says why, and no other does", () => {
  const cluster = [node("x", CONTROL_PLANE), nodes(4), app("web", ["n2", "n3", "n4"])];
  const plan = planOf(cluster, { max_unavailable: 3 });
  expect(plan.narrowed).toEqual([
    { wave: 1, reason: "control-plane nodes go one at a time" },
    { wave: 2, reason: "the canary goes alone" },
    { wave: 3, reason: "with n4 too, Deployment shop/web would have no ready pod" },
    { wave: 4, reason: "no other node is left" },
  ]);
  expect(outlineWaves({ ...plan, nodes: [] } as never, [])[2]).toMatchObject({
    narrowed: plan.narrowed[2]!.reason,
    seconds: plan.estimate.waves[2],
  });
  expect(planOf(cluster).narrowed).toEqual([]);

  const full = planOf([nodes(8), app("big", names(6), { cpu: 3 })], { max_unavailable: 4 });
  expect(full.narrowed[1]!.reason).toMatch(
    /Deployment shop\/big would have no node to go to \(too little cpu\)/,
  );
});
