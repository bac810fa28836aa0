import type { Node } from "./objects.ts";

export function isControlPlane({ metadata: { labels = {} } }: Node): boolean {
  return ["control-plane", "master", "controlplane", "etcd"].some(
    (role) => `node-role.kubernetes.io/${role}` in labels,
  );
}

export function zoneOf({ metadata: { labels = {} } }: Node): string | undefined {
  return labels["topology.kubernetes.io/zone"] ?? labels["failure-domain.beta.kubernetes.io/zone"];
}
