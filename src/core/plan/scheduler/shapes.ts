import type { Node, Pod, Volume } from "../../kube/objects.ts";
import type { Labels } from "../../kube/selector.ts";
import { memo } from "./memo.ts";
import { Peers, type PeerRules } from "./peers.ts";
import { Pools, type Pool } from "./pools.ts";
import { amountsOf, hostPortsOf, requestsOf, type HostPort } from "./requests.ts";

/** Amounts by resource, with each resource as its index in `Fleet.resources`. */
export type Demand = readonly { resource: number; amount: number }[];

/** All that the scheduler's filters need to know of a pod. Pods that ask alike share one. */
export interface Shape {
  pool: Pool;
  demand: Demand;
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

export interface Surroundings {
  volumesOf: (pod: Pod) => Volume[];
  namespaceLabels: (name: string) => Labels;
}

/** `shapes` is in the order of `pods`. */
export function shapesOf(
  nodes: Node[],
  pods: Pod[],
  { volumesOf, namespaceLabels }: Surroundings,
): { fleet: Fleet; shapes: Shape[] } {
  const pools = new Pools(nodes);
  const peers = new Peers(nodes, namespaceLabels);
  const columns = new Map(["cpu", "memory", "pods"].map((name, index) => [name, index]));
  const demands = new Map<string, Demand>();
  const known = new Map<string, { pod: Pod; shape: Shape }>();

  const shapeOf = (pod: Pod, volumes: Volume[]): Shape => {
    const requests = [...requestsOf(pod.spec)].filter(([, amount]) => amount > 0).sort();
    return {
      pool: pools.of(pod.spec, volumes),
      demand: memo(demands, requests.join(), () =>
        requests.map(([name, amount]) => ({ resource: memo(columns, name, () => columns.size), amount })),
      ),
      ports: hostPortsOf(pod.spec),
      peers: peers.rulesOf(pod),
      priority: pod.spec?.priority ?? 0,
      preempts: pod.spec?.preemptionPolicy !== "Never",
    };
  };
  const shapes = pods.map((pod) => {
    const volumes = volumesOf(pod);
    const { namespace, labels } = pod.metadata;
    const names = volumes.map(({ metadata }) => metadata.name);
    const key = JSON.stringify([namespace, labels, { ...pod.spec, nodeName: undefined }, names]);
    return memo(known, key, () => ({ pod, shape: shapeOf(pod, volumes) })).shape;
  });
  for (const { pod, shape } of known.values()) peers.complete(pod, shape.peers);

  const resources = [...columns.keys()];
  const allocatable = Float64Array.from(
    nodes.flatMap(({ status }) => {
      const amounts = amountsOf(status?.allocatable ?? status?.capacity);
      return resources.map((name) => amounts.get(name) ?? 0);
    }),
  );
  return { fleet: { nodes, resources, allocatable }, shapes };
}
