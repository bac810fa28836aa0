import type { Objects, Pod, Volume } from "../kube/objects.ts";
import { matches } from "../kube/selector.ts";

type Service = Objects["Service"];

/** A pod with the volumes of its claims. */
export interface Mounter {
  pod: Pod;
  volumes: Volume[];
}

export function selects({ metadata, spec }: Service, pod: Pod): boolean {
  const matchLabels = spec?.selector ?? {};
  return (
    metadata.namespace === pod.metadata.namespace &&
    Object.keys(matchLabels).length > 0 &&
    matches({ matchLabels }, pod.metadata.labels)
  );
}

/** The hosts from which a pod has mounted something over the network. */
export function serversOf({ pod, volumes }: Mounter): string[] {
  const sources = [...(pod.spec?.volumes ?? []), ...volumes.flatMap(({ spec }) => spec ?? [])];
  return sources.flatMap(({ nfs, iscsi, csi }) => {
    const { server, source = "" } = csi?.volumeAttributes ?? {};
    const host =
      nfs?.server ?? iscsi?.targetPortal.replace(/:\d+$/, "") ?? server ?? /^\/\/([^/]+)/.exec(source)?.[1];
    return host?.replace(/^\[|\]$/g, "") ?? [];
  });
}

function isServedBy(client: Mounter, server: Pod, services: Service[]): boolean {
  const { name, namespace } = server.metadata;
  // Longhorn exports each ReadWriteMany volume from a pod of its own.
  if (client.volumes.some(({ metadata }) => name === `share-manager-${metadata.name}`)) return true;
  return serversOf(client).some(
    (host) =>
      server.status?.podIPs?.some(({ ip }) => ip === host) ||
      services.some(
        (service) =>
          (service.spec?.clusterIPs?.includes(host) ||
            `${host}.`.startsWith(`${service.metadata.name}.${namespace}.`)) &&
          selects(service, server),
      ),
  );
}

/**
 * For each pod that serves a volume, by UID: its clients, which cannot unmount once it has gone. Pods that serve
 * each other have no order.
 */
export function clientsByServer(mounters: Mounter[], services: Service[]): Map<string, Pod[]> {
  const candidates = mounters.filter((one) => one.volumes.length > 0 || serversOf(one).length > 0);
  const direct = new Map(
    mounters.map(({ pod }) => [
      pod,
      candidates.filter((one) => isServedBy(one, pod, services)).map((one) => one.pod),
    ]),
  );
  function leadsTo(start: Pod, goal: Pod): boolean {
    const reached = new Set([start]);
    for (const pod of reached) for (const client of direct.get(pod) ?? []) reached.add(client);
    return reached.has(goal);
  }
  return new Map(
    [...direct].map(([server, clients]) => [
      server.metadata.uid,
      clients.filter((one) => !leadsTo(one, server)),
    ]),
  );
}
