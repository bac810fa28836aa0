import { runningSpec } from "../../admission/replacement.ts";
import type { Node, Pod, PodSpec, Volume } from "../../kube/objects.ts";
import { claimNamesOf, controllerOf, isDaemon } from "../../kube/pods.ts";
import type { Labels } from "../../kube/selector.ts";
import { memo } from "./memo.ts";
import { Peers, type PeerRules } from "./peers.ts";
import { NodeSets, type NodeSet } from "./node-sets.ts";
import { amountsOf, hostPortsOf, requestsOf, type HostPort } from "./requests.ts";
import { systemsOf } from "./systems.ts";

/** Amounts by resource, with each resource as its index in `Fleet.resources`. */
export type Demand = readonly { resource: number; amount: number }[];

/** All that the scheduler's filters need to know of a pod. Pods that ask alike share one. */
export interface Shape {
  usable: NodeSet;
  /** What the pod's replacement asks for. */
  demand: Demand;
  /** What today's pod takes of its node, where that is not the same. */
  held?: Demand;
  ports: HostPort[];
  peers: PeerRules;
  priority: number;
  preempts: boolean;
}

export interface Fleet {
  nodes: Node[];
  /** Starts with cpu, memory and pods. */
  resources: string[];
  /** A row of `resources` for each node. */
  allocatable: Float64Array;
}

export interface Lookups {
  volumesOf: (pod: Pod) => Volume[];
  namespaceLabels: (name: string) => Labels;
  replacementOf: (pod: Pod) => PodSpec | undefined;
  /** The CSI volumes that a pod needs attached, and by driver how many a node can have. */
  attachedBy: (pod: Pod) => Volume[];
  attachLimitsOf: (node: Node) => ReadonlyMap<string, number>;
}

const ROOM_FOR = "room for volumes of ";

/** Each of a DaemonSet's pods has an affinity for its own node, which means nothing once it is there. */
function withoutOwnNode(pod: Pod): Pod {
  const { spec } = pod;
  if (!spec?.nodeName || !spec.affinity?.nodeAffinity || !isDaemon(pod)) return pod;
  return { ...pod, spec: { ...spec, affinity: { ...spec.affinity, nodeAffinity: undefined } } };
}

/** A quick test for replicas without claims. They follow each other, and share the parts that they have alike. */
function isCopyOf(pod: Pod, other: Pod): boolean {
  const [{ metadata: a, spec }, { metadata: b }] = [pod, other];
  if (a.namespace !== b.namespace || a.labels !== b.labels || a.annotations !== b.annotations) return false;
  if (a.ownerReferences !== b.ownerReferences || !spec?.nodeName || !other.spec?.nodeName) return false;
  const fields = Object.keys(spec) as (keyof PodSpec)[];
  return (
    fields.length === Object.keys(other.spec).length &&
    fields.every((field) => field === "nodeName" || spec[field] === other.spec![field]) &&
    runningSpec(pod) === spec &&
    runningSpec(other) === other.spec &&
    claimNamesOf(pod).length === 0
  );
}

/** `shapes` is in the order of `pods`. */
export function shapesOf(
  nodes: Node[],
  pods: Pod[],
  { volumesOf, namespaceLabels, replacementOf, attachedBy, attachLimitsOf }: Lookups,
): { fleet: Fleet; shapes: Shape[] } {
  const nodeSets = new NodeSets(nodes);
  const systems = systemsOf(nodes, pods);
  const peers = new Peers(nodes, namespaceLabels);
  const columns = new Map(["cpu", "memory", "pods"].map((name, index) => [name, index]));
  const demands = new Map<string, Demand>();
  const known = new Map<string, { pod: Pod; shape: Shape }>();

  const limits = nodes.map(attachLimitsOf);
  const limited = new Set(limits.flatMap((byDriver) => [...byDriver.keys()]));
  const attached = new Set<string>();

  /** The driver of each volume that the pod adds to its node's count. Pods that share a volume count it once. */
  const driversOf = (pod: Pod): string[] =>
    (limited.size > 0 ? attachedBy(pod) : []).flatMap(({ metadata, spec }) => {
      const [driver = "", key] = [spec?.csi?.driver, `${pod.spec?.nodeName} ${metadata.name}`];
      if (!limited.has(driver) || attached.has(key)) return [];
      attached.add(key);
      return driver;
    });
  const demandOf = (spec: PodSpec | undefined, drivers: string[]): Demand => {
    const amounts = requestsOf(spec);
    for (const driver of drivers) amounts.set(ROOM_FOR + driver, (amounts.get(ROOM_FOR + driver) ?? 0) + 1);
    const requests = [...amounts].filter(([, amount]) => amount > 0).sort();
    return memo(demands, requests.join(), () =>
      requests.map(([name, amount]) => ({ resource: memo(columns, name, () => columns.size), amount })),
    );
  };
  const shapeOf = (pod: Pod, volumes: Volume[], drivers: string[]): Shape => {
    const [today, next] = [runningSpec(pod), replacementOf(pod)];
    const held = demandOf(today, drivers);
    const demand = next === today ? held : demandOf(next, drivers);
    return {
      usable: nodeSets.of(pod.spec, volumes, systems.get(pod)),
      demand: pod.spec?.nodeName ? demand : held,
      held: pod.spec?.nodeName && held !== demand ? held : undefined,
      ports: hostPortsOf(pod.spec),
      peers: peers.rulesOf(pod),
      priority: pod.spec?.priority ?? 0,
      preempts: pod.spec?.preemptionPolicy !== "Never",
    };
  };
  const lookUp = (given: Pod): Shape => {
    const pod = withoutOwnNode(given);
    const [volumes, drivers] = [volumesOf(pod), driversOf(pod)];
    const { namespace, labels, annotations } = pod.metadata;
    const names = volumes.map(({ metadata }) => metadata.name);
    const spec = { ...runningSpec(pod), nodeName: !pod.spec?.nodeName };
    const key = JSON.stringify([
      namespace,
      labels,
      annotations,
      controllerOf(pod)?.name,
      spec,
      names,
      drivers,
      systems.get(pod),
    ]);
    return memo(known, key, () => ({ pod, shape: shapeOf(pod, volumes, drivers) })).shape;
  };
  const shapes: Shape[] = [];
  for (const [index, pod] of pods.entries()) {
    const before = pods[index - 1];
    const isCopy = before && isCopyOf(pod, before) && systems.get(pod) === systems.get(before);
    shapes.push(isCopy ? shapes[index - 1]! : lookUp(pod));
  }
  for (const { pod, shape } of known.values()) peers.complete(pod, shape.peers);

  const resources = [...columns.keys()];
  const allocatable = Float64Array.from(
    nodes.flatMap(({ status }, node) => {
      const amounts = amountsOf(status?.allocatable ?? status?.capacity);
      for (const driver of limited) amounts.set(ROOM_FOR + driver, limits[node]!.get(driver) ?? Infinity);
      return resources.map((name) => amounts.get(name) ?? 0);
    }),
  );
  return { fleet: { nodes, resources, allocatable }, shapes };
}
