import { describe, expect, test } from "vitest";
import { couldHost } from "../../../src/core/plan/scheduler/could-host.ts";
import { amountOf, requestsOf } from "../../../src/core/plan/scheduler/requests.ts";
import type { Manifest } from "../../sandbox/api.ts";
import {
  app,
  HOST,
  mounting,
  node,
  nodes,
  nodeTerms,
  peers,
  planOf,
  storage,
  ZONE,
  type Sketch,
} from "./sketch.ts";

test.for([
  ["cpu", "250m", 250],
  ["cpu", "0.07", 70],
  ["cpu", "1.1", 1100],
  ["cpu", "1500001n", 2],
  ["memory", "1.5Gi", 1_610_612_736],
  ["memory", "129e6", 129_000_000],
  ["memory", "1E", 1e18],
  ["memory", "1k", 1000],
] as const)("%s %s is %d", ([resource, quantity, amount]) => {
  expect(amountOf(resource, quantity)).toBe(amount);
});

const asks = (cpu: string, more = {}) => ({ resources: { requests: { cpu } }, ...more });
const sidecar = asks("1", { restartPolicy: "Always" });

test.for<[string, Manifest, number]>([
  ["its containers together", { containers: [asks("1"), asks("2")] }, 3000],
  ["a limit where there is no request", { containers: [{ resources: { limits: { cpu: "2" } } }] }, 2000],
  ["its costliest init container", { containers: [asks("1")], initContainers: [asks("3"), asks("2")] }, 3000],
  ["a sidecar beside its containers", { containers: [asks("2")], initContainers: [sidecar] }, 3000],
  [
    "a sidecar beside a later init container",
    { containers: [asks("1")], initContainers: [sidecar, asks("3")] },
    4000,
  ],
  [
    "no sidecar beside an earlier one",
    { containers: [asks("1")], initContainers: [asks("3"), sidecar] },
    3000,
  ],
  ["its overhead", { containers: [asks("1")], overhead: { cpu: "250m" } }, 1250],
  ["the pod's own request", { containers: [asks("1")], resources: { requests: { cpu: "5" } } }, 5000],
])("a pod asks for %s", ([, spec, cpu]) => {
  expect(requestsOf(spec as never).get("cpu")).toBe(cpu);
});

const tainted = (effect: string) => ({ spec: { taints: [{ key: "gpu", effect }] } });
const required = (terms: Manifest) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } },
});

test.for<[string, Manifest, Manifest, boolean]>([
  ["a plain node", {}, {}, true],
  ["a cordoned node", {}, { spec: { unschedulable: true } }, false],
  [
    "a cordon that it tolerates",
    { tolerations: [{ operator: "Exists" }] },
    { spec: { unschedulable: true } },
    true,
  ],
  ["a node that is not Ready", {}, { ready: false }, false],
  ["a taint", {}, tainted("NoSchedule"), false],
  ["a taint that only prefers", {}, tainted("PreferNoSchedule"), true],
  ["a selector that is not met", { nodeSelector: { disk: "ssd" } }, {}, false],
  ["an empty term", required({ nodeSelectorTerms: [{}] }), {}, false],
  [
    "a term on its name",
    required({
      nodeSelectorTerms: [{}, { matchFields: [{ key: "metadata.name", operator: "In", values: ["n1"] }] }],
    }),
    {},
    true,
  ],
])("couldHost, with %s", ([, spec, sketch, expected]) => {
  expect(couldHost(spec as never, node("n1", sketch) as never)).toBe(expected);
});

describe("web, on n1, cannot move to n2 because of", () => {
  const port = (hostPort: number, more = {}) => ({ containers: [{ ports: [{ hostPort, ...more }] }] });
  const spread = (more = {}) => ({
    topologySpreadConstraints: [
      {
        maxSkew: 1,
        topologyKey: ZONE,
        whenUnsatisfiable: "DoNotSchedule",
        labelSelector: { matchLabels: { app: "web" } },
        ...more,
      },
    ],
  });
  const web = (spec: Manifest = {}) => app("web", ["n1"], { spec });
  const zoned = [node("n1", { zone: "a" }), node("n2", { zone: "b" })];
  const gpu = { containers: [{ resources: { limits: { "example.com/gpu": "1" } } }] };
  const elsewhere = { metadata: { namespace: "other" } };

  // Each row: what the finding names, a cluster in which web cannot move, and a near twin in which it can.
  test.for<[string, Sketch, Sketch]>([
    [
      "too little cpu",
      [nodes(2), web(), app("big", ["n2"], { cpu: 3.95 })],
      [nodes(2), web(), app("big", ["n2"], { cpu: 3.9 })],
    ],
    [
      "too many pods",
      [nodes(2, { allocatable: { pods: "1" } }), web(), app("db", ["n2"])],
      [nodes(2, { allocatable: { pods: "2" } }), web(), app("db", ["n2"])],
    ],
    [
      "too little example.com/gpu",
      [node("n1", { allocatable: { "example.com/gpu": "1" } }), node("n2"), web(gpu)],
      [nodes(2, { allocatable: { "example.com/gpu": "1" } }), web(gpu)],
    ],
    [
      "the taint gpu",
      [node("n1"), node("n2", tainted("NoExecute")), web()],
      [
        node("n1"),
        node("n2", tainted("NoExecute")),
        web({ tolerations: [{ key: "gpu", operator: "Exists" }] }),
      ],
    ],
    [
      `its nodeSelector ${ZONE}=a`,
      [zoned, web({ nodeSelector: { [ZONE]: "a" } })],
      [nodes(2, { zone: "a" }), web({ nodeSelector: { [ZONE]: "a" } })],
    ],
    [
      "its node affinity",
      [zoned, web(required(nodeTerms(ZONE, "a")))],
      [zoned, web(required(nodeTerms(ZONE, "a", "b")))],
    ],
    [
      "its volume disk",
      [zoned, web(mounting("disk")), storage("disk", { nodeAffinity: { required: nodeTerms(HOST, "n1") } })],
      [zoned, web(mounting("disk")), storage("disk", {})],
    ],
    [
      "its volume old",
      [zoned, web(mounting("old")), storage("old", {}, { "failure-domain.beta.kubernetes.io/zone": "a" })],
      [zoned, web(mounting("old")), storage("old", {}, { [ZONE]: "a__b" })],
    ],
    [
      "host ports",
      [nodes(2), web(port(80)), app("lb", ["n2"], { spec: port(80, { hostIP: "127.0.0.1" }) })],
      [nodes(2), web(port(80)), app("lb", ["n2"], { spec: port(80, { protocol: "UDP" }) })],
    ],
    [
      "pod anti-affinity",
      [nodes(2), web(peers("podAntiAffinity", "db", HOST)), app("db", ["n2"])],
      [nodes(2), web(peers("podAntiAffinity", "db", HOST)), app("db", ["n2"], elsewhere)],
    ],
    [
      "pod anti-affinity",
      [
        nodes(2),
        web(),
        app("db", ["n2"], {
          spec: peers("podAntiAffinity", "web", HOST, { namespaceSelector: {} }),
          ...elsewhere,
        }),
      ],
      [nodes(2), web(), app("db", ["n2"], { spec: peers("podAntiAffinity", "web", HOST), ...elsewhere })],
    ],
    [
      "pod affinity",
      [zoned, web(peers("podAffinity", "agent", HOST)), app("agent", ["n1"], { kind: "DaemonSet" })],
      [zoned, web(peers("podAffinity", "web", HOST))],
    ],
    [
      "topology spread",
      [zoned, app("web", ["n1", "n2"], { spec: spread() })],
      [zoned, app("web", ["n1", "n2"], { spec: spread({ nodeTaintsPolicy: "Honor" }) })],
    ],
    [
      "topology spread",
      [zoned, app("web", ["n1", "n2"], { spec: spread({ nodeTaintsPolicy: "Honor", minDomains: 2 }) })],
      [zoned, app("web", ["n1", "n2"], { spec: spread({ maxSkew: 2 }) })],
    ],
  ])("%s", ([reason, held, free]) => {
    const args = { nodes: ["n1"], delete_options: { ignore_daemonsets: true } };
    const waits = planOf(held, args).findings.filter(({ code }) => code !== "Downtime");
    expect(waits).toMatchObject([
      { severity: "warning", object: { name: "web-0" }, message: expect.stringContaining(reason) },
    ]);
    expect(planOf(free, args).said).toEqual([]);
  });
});

test("in a large and full cluster, the one node with room is found", () => {
  const full = nodes(200)
    .filter((_, index) => index !== 136)
    .map(({ metadata }) => metadata.name);
  const cluster = [nodes(200), app("big", full, { cpu: 3 })];
  expect(planOf(cluster).said).toEqual([]);
  expect(planOf([...cluster, app("last", ["n137"], { cpu: 3 })]).said).toHaveLength(200);
});
