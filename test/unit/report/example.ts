import {
  app,
  CONTROL_PLANE,
  HOST,
  mounting,
  node,
  nodeTerms,
  peers,
  snapshotOf,
  storage,
} from "../plan/sketch.ts";

const workers = ["a", "b", "c"].flatMap((zone) =>
  [1, 2, 3].map((index) => [`worker-${zone}${index}`, `eu-west-1${zone}`] as const),
);
const on = (...names: string[]) => names.map((name) => `worker-${name}`);

/** The cluster in the docs' picture. */
export const example = snapshotOf([
  node("control-1", {
    ...CONTROL_PLANE,
    zone: "eu-west-1a",
    spec: { taints: [{ key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" }] },
  }),
  workers.map(([name, zone]) => node(name, { zone, cpu: 8 })),
  app("web", on("a1", "b1", "c1", "a2", "b2", "c2"), { cpu: 1, budget: { maxUnavailable: 1 } }),
  app("queue", on("a3", "b3", "c3"), {
    kind: "StatefulSet",
    cpu: 2,
    spec: peers("podAntiAffinity", "queue", HOST),
    budget: { maxUnavailable: 1 },
  }),
  app("checkout", on("b2"), { budget: { minAvailable: 1 }, owner: { strategy: { type: "Recreate" } } }),
  app("debug", on("c3"), { kind: "bare" }),
  app("search", on("a2"), { kind: "StatefulSet", spec: mounting("search-index") }),
  storage("search-index", { nodeAffinity: { required: nodeTerms(HOST, "worker-a2") } }),
]);

export const exampleFlags = ["--max-unavailable", "3", "--target-version", "v1.34.3"];
