import type { Pod } from "../../kube/objects.ts";
import { isFinished } from "../../kube/pods.ts";
import type { ClusterState } from "../../snapshot/state.ts";
import { count, groupBy } from "../../text.ts";
import { memo } from "../scheduler/memo.ts";

/** Why a node may not join these others in a wave, if it may not. */
export type Objection = (node: string, wave: ReadonlySet<string>) => string | undefined;

/** The rules that keep a wave from taking all copies of some data. */
export function dataRules(state: ClusterState): Objection[] {
  return [...longhornRules(state), ...shardRules(state), ...cephRules(state)];
}

function podsLabelled({ objects }: ClusterState, key: string, value: string): Pod[] {
  return (objects.Pod ?? []).filter(
    (pod) => pod.metadata.labels?.[key] === value && pod.spec?.nodeName && !isFinished(pod),
  );
}

function longhornRules(state: ClusterState): Objection[] {
  const replicas = state.custom?.LonghornReplica;
  if (!replicas) return unknownReplicas(state);
  const volumesOn = new Map<string, { volume: string; nodes: string[] }[]>();
  const cordoned = new Set(
    state.nodes.flatMap(({ metadata, spec }) => (spec?.unschedulable ? metadata.name : [])),
  );
  const usable = replicas.flatMap(({ spec }) => (spec?.nodeID && !spec.failedAt ? spec : []));
  const byVolume = groupBy(usable, ({ volumeName = "" }) => volumeName);
  for (const volume of [...byVolume.keys()].sort()) {
    const all = byVolume.get(volume)!;
    // One that is being rebuilt does not hold the data yet.
    const whole = all.filter(({ healthyAt }) => healthyAt);
    const nodes = [...new Set((whole.length > 1 ? whole : all).map(({ nodeID }) => nodeID!))];
    // No choice of waves helps a volume that is on one node.
    // Longhorn does not count a replica on a cordoned node, so one of the others must stay too.
    for (const some of cordoned.size > 0 ? [nodes, nodes.filter((node) => !cordoned.has(node))] : [nodes])
      if (some.length > 1)
        for (const node of some) memo(volumesOn, node, () => []).push({ volume, nodes: some });
  }
  const rule: Objection = (node, wave) => {
    const lost = volumesOn
      .get(node)
      ?.find(({ nodes }) => nodes.every((one) => one === node || wave.has(one)));
    return lost && `all replicas of the Longhorn volume ${lost.volume} would be down`;
  };
  return volumesOn.size > 0 ? [rule] : [];
}

function atMostLonghornNodes(state: ClusterState, limits: number[], why: string): Objection[] {
  const managers = podsLabelled(state, "longhorn.io/component", "instance-manager");
  const nodes = new Set(managers.map(({ spec }) => spec!.nodeName!));
  const most = limits.reduce((least, limit) => (limit > 0 ? Math.min(least, limit) : least), Infinity);
  const reason = `${why}, so a wave has at most ${count(most, "Longhorn node")}`;
  const rule: Objection = (node, wave) =>
    nodes.has(node) && [...wave].filter((other) => nodes.has(other)).length >= most ? reason : undefined;
  return nodes.size > 0 && most < Infinity ? [rule] : [];
}

/** Where the replicas cannot be seen, a wave takes fewer Longhorn nodes than any volume has replicas. */
function unknownReplicas(state: ClusterState): Objection[] {
  const spares = state.custom?.LonghornVolume?.map(({ spec }) => (spec?.numberOfReplicas ?? 2) - 1) ?? [1];
  const why = "a Longhorn volume might lose all its replicas: replicas.longhorn.io were not read";
  return atMostLonghornNodes(state, spares, why);
}

/** A sharded volume has no replicas, and survives the loss of as many nodes as it has parity chunks. */
function shardRules(state: ClusterState): Objection[] {
  const parities = state.custom?.LonghornVolume?.map(({ spec }) => spec?.dataLayout?.parityChunks ?? 0) ?? [];
  return atMostLonghornNodes(state, parities, "a sharded Longhorn volume can lose only its parity chunks");
}

/** Ceph's kinds of failure domain, smallest first. */
const CRUSH_LEVELS = "host chassis rack row pdu pod room datacenter zone region".split(" ");

/** The smallest failure domain of a Ceph cluster's pools. A host, where any pool may be unseen. */
function failureDomainOf({ custom = {}, forbidden = [] }: ClusterState, namespace: string): string {
  const here = <T extends { metadata: { namespace?: string } }>(objects: T[] = []): T[] =>
    objects.filter(({ metadata }) => metadata.namespace === namespace);
  const pools = [
    ...here(custom.CephBlockPool).map(({ spec }) => spec ?? {}),
    ...here(custom.CephFilesystem).flatMap(({ spec }) => [spec?.metadataPool, ...(spec?.dataPools ?? [])]),
    ...here(custom.CephObjectStore).flatMap(({ spec }) => [spec?.metadataPool, spec?.dataPool]),
  ].filter((pool) => pool !== undefined);
  if (pools.length === 0 || forbidden.some((kind) => /^Ceph(?!Cluster)/.test(kind))) return "host";
  const levels = pools.map(({ failureDomain = "host" }) => Math.max(0, CRUSH_LEVELS.indexOf(failureDomain)));
  return CRUSH_LEVELS[Math.min(...levels)]!;
}

/** A namespace holds one Ceph cluster. */
function cephRules(state: ClusterState): Objection[] {
  const osds = groupBy(
    podsLabelled(state, "app", "rook-ceph-osd"),
    ({ metadata }) => metadata.namespace ?? "",
  );
  return [...osds.keys()].sort().map((namespace) => {
    const level = failureDomainOf(state, namespace);
    const domains = new Map<string, string>();
    for (const { metadata, spec } of osds.get(namespace)!) {
      const node = spec!.nodeName!;
      const place = level === "host" ? undefined : metadata.labels?.[`topology-location-${level}`];
      const domain = place ? `${level} ${place}` : `host ${node}`;
      domains.set(node, (domains.get(node) ?? domain) === domain ? domain : `host ${node}`);
    }
    return (node, wave) => {
      const own = domains.get(node);
      const other = own && [...wave].map((one) => domains.get(one)).find((one) => one && one !== own);
      return other && `Ceph in ${namespace} would lose two failure domains, ${other} and ${own}`;
    };
  });
}
