import type { ApiError } from "../errors.ts";
import { resources, titleOf, type Objects, type Pod } from "../kube/objects.ts";
import { controllerOf } from "../kube/pods.ts";
import { containersOf } from "./replacement.ts";

const controllerKinds = ["ReplicaSet", "StatefulSet", "ReplicationController", "Job"] as const;
export type Controller = Objects[(typeof controllerKinds)[number]];

export function controllerKindOf(pod: Pod): (typeof controllerKinds)[number] | undefined {
  const owner = controllerOf(pod);
  return controllerKinds.find(
    (kind) => kind === owner?.kind && resources[kind].apiVersion === owner.apiVersion,
  );
}

/** The key of a pod in `ClusterState.dryRuns`. */
export function controllerTitle(pod: Pod): string {
  const { kind = "", name = "" } = controllerOf(pod) ?? {};
  return titleOf({ kind, namespace: pod.metadata.namespace, name });
}

/** The pod that a controller would create in the place of this one. */
export function nextPod(
  pod: Pod,
  controller: Controller,
): Pick<Pod, "spec"> & { metadata: Partial<Pod["metadata"]> } {
  const { metadata, spec } = controller.spec?.template ?? {};
  const { name, namespace, uid } = controller.metadata;
  const claims = ((controller as Objects["StatefulSet"]).spec?.volumeClaimTemplates ?? []).map(
    ({ metadata: { name: volume = "" } = {} }) => ({
      name: volume,
      persistentVolumeClaim: { claimName: `${volume}-${pod.metadata.name}` },
    }),
  );
  const others = spec?.volumes?.filter((volume) => !claims.some((claim) => claim.name === volume.name)) ?? [];
  const { apiVersion = "", kind = "" } = controllerOf(pod) ?? {};
  return {
    metadata: {
      generateName: `${name}-`,
      namespace,
      labels: { ...pod.metadata.labels, ...metadata?.labels },
      annotations: metadata?.annotations,
      ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
    },
    spec: spec && { ...spec, volumes: [...claims, ...others] },
  };
}

/**
 * What an error says of the real replacement: why it would be refused, "" if it would not, or undefined if
 * it says nothing. A policy may quote the pod, so its settings are blanked out.
 */
export function refusalIn({ status, message }: ApiError, { spec }: Pick<Pod, "spec">): string | undefined {
  // Quotas are asked last, and here they still count the pod that is to go.
  if (/exceeded quota/.test(message)) return "";
  if (/cannot create resource|does not support dry run|status unknown for quota/.test(message))
    return undefined;
  if (status !== 403 && !/admission webhook|failed calling webhook|denied request/.test(message))
    return undefined;
  return containersOf(spec)
    .flatMap(({ env = [], command = [], args = [] }) => [
      ...env.map(({ value = "" }) => value),
      ...command,
      ...args,
    ])
    .filter((setting) => setting.length >= 6)
    .sort((a, b) => b.length - a.length)
    .reduce((text, setting) => text.replaceAll(setting, "[hidden]"), message)
    .replace(/^.*?pods "[^"]*" is forbidden: /, "");
}
