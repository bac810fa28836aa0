import { finding, type Finding } from "../findings/finding.ts";
import { pathOf, titleOf } from "../kube/objects.ts";
import { hasSelector, isLoadBalancer, selects, servesLoadBalancers, type Service } from "../kube/services.ts";
import { groupBy, listed } from "../text.ts";
import type { Model, Replica } from "./model.ts";
import { memo } from "./scheduler/memo.ts";
import { SelectorIndex } from "./scheduler/selector-index.ts";
import type { Wave } from "./simulate/roll-simulation.ts";
import type { Trouble } from "./simulate/trouble.ts";

/** A Service that will answer nobody for a while. */
export interface DarkService {
  namespace: string;
  name: string;
  /** The nodes whose upgrade does it. */
  nodes: string[];
  why: typeof NO_POD | typeof NO_NODE;
}

const NO_POD = "it has no ready pod";
const NO_NODE = "its load balancer has no node";

/** The ready pods behind each Service that has some. */
export function backendsOf(services: Service[], replicas: Replica[]): Map<Service, Replica[]> {
  const index = new SelectorIndex<Service>();
  for (const service of services.filter(hasSelector))
    index.add([service.metadata.namespace ?? ""], { matchLabels: service.spec?.selector }, service);
  const backends = new Map<Service, Replica[]>();
  for (const replica of services.length > 0 ? replicas : []) {
    const { namespace, labels } = replica.pod.metadata;
    for (const service of replica.healthy ? index.candidates(namespace, labels) : [])
      if (selects(service, replica.pod)) memo(backends, service, () => []).push(replica);
  }
  return backends;
}

/** By pod, the waves that take it down, and the node that it is on then. */
type Outages = (replica: Replica) => Map<number, number>;

/** `troubles` are those of the expected world. */
export function darkServices(
  model: Model,
  services: Service[],
  backends: Map<Service, Replica[]>,
  { waves, troubles }: { waves: Wave[]; troubles: Trouble[] },
): DarkService[] {
  const { nodes } = model.fleet;
  const waveOf = new Map(waves.flatMap((wave, turn) => wave.nodes.map((node) => [node, turn])));
  const evictionsOf = groupBy(
    waves.flatMap(({ evictions }) => evictions),
    ({ replica }) => replica,
  );
  const having = (wanted: Trouble["kind"]): Set<string> =>
    new Set(
      troubles.flatMap(({ kind, replica, node }) =>
        kind === wanted ? `${replica.family} ${waveOf.get(node)}` : [],
      ),
    );
  const [down, surged] = [having("downtime"), having("surged")];

  const outagesAmong =
    (pods: Replica[]): Outages =>
    (replica) => {
      const { fate, home, family, verdict } = replica;
      const turn = waveOf.get(home);
      if (fate === "vanishes" && turn !== undefined)
        return new Map([...waves.keys()].slice(turn).map((later) => [later, home]));
      if (fate !== "moves") return new Map(turn === undefined ? [] : [[turn, home]]);
      const outages = new Map<number, number>();
      for (const { node, lands } of verdict.migrates ? [] : (evictionsOf.get(replica) ?? [])) {
        const key = `${family} ${waveOf.get(node)}`;
        // A Service for one member, such as a primary, goes dark although the workload does not.
        const isAlone = pods.length === 1 && !surged.has(key);
        if (down.has(key) || isAlone || lands === "same wave") outages.set(waveOf.get(node)!, node);
      }
      return outages;
    };
  const takingAll = ([first, ...others]: Replica[], outagesOf: Outages): number[] => {
    let common = [...(first ? outagesOf(first) : [])].map(([turn, node]) => ({ turn, nodes: [node] }));
    for (const other of others) {
      if (common.length === 0) break;
      const outages = outagesOf(other);
      common = common.filter(({ turn }) => outages.has(turn));
      for (const { turn, nodes } of common) nodes.push(outages.get(turn)!);
    }
    return common.flatMap(({ nodes }) => nodes);
  };

  const serving = [...nodes.keys()].filter((node) => servesLoadBalancers(nodes[node]!));
  const turns = new Set(serving.map((node) => waveOf.get(node)));
  const lastServing = turns.size === 1 && !turns.has(undefined) && model.inProgress.size === 0 ? serving : [];
  return services
    .flatMap((service): DarkService[] => {
      const pods = backends.get(service) ?? [];
      const unserved = isLoadBalancer(service) ? lastServing : [];
      const at = new Set([...unserved, ...takingAll(pods, outagesAmong(pods))]);
      const { namespace = "", name } = service.metadata;
      const names = [...at].map((node) => nodes[node]!.metadata.name);
      return at.size > 0
        ? [{ namespace, name, nodes: names, why: unserved.length > 0 ? NO_NODE : NO_POD }]
        : [];
    })
    .sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1));
}

/** Names each dark Service: in the warning about its workload's downtime, or else in a warning of its own. */
export function withDarkServices(
  findings: Finding[],
  dark: DarkService[],
  backends: Map<Service, Replica[]>,
): Finding[] {
  const warned = new Set(
    findings.flatMap(({ code, object }) => (code === "Downtime" ? titleOf(object) : [])),
  );
  const workloadOf = new Map(
    [...backends].map(([{ metadata }, [first]]) => [
      pathOf(metadata),
      first?.workload && titleOf(first.workload.ref),
    ]),
  );
  const byWorkload = groupBy(dark, (one) => {
    const workload = workloadOf.get(pathOf(one));
    return one.why === NO_POD && workload && warned.has(workload) ? workload : undefined;
  });
  const own = (byWorkload.get(undefined) ?? []).map(({ namespace, name, nodes, why }): Finding => {
    const message = `it goes dark while ${listed(nodes)} ${nodes.length > 1 ? "are" : "is"} upgraded: ${why}`;
    const cure =
      why === NO_NODE ? "add a node that load balancers can use" : "give it ready pods on other nodes";
    return {
      ...finding(
        "warning",
        "Downtime",
        { kind: "Service", namespace, name },
        message,
        `plan for that, or ${cure}`,
      ),
      node: nodes[0],
    };
  });
  const told = findings.map((one) => {
    const names = one.code === "Downtime" && byWorkload.get(titleOf(one.object))?.map(pathOf);
    if (!names) return one;
    return {
      ...one,
      message: `${one.message}; ${names.length > 1 ? "the Services" : "the Service"} ${listed(names)} will be dark`,
    };
  });
  return [...told, ...own];
}
