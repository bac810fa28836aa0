import { needsOf, type NeededKind } from "../admission/needs.ts";
import { groupOf, isMapping, type PodSpec } from "../kube/objects.ts";
import { controllerOf, isActive, isDaemon } from "../kube/pods.ts";
import type { ClusterState, DeprecatedApi } from "./state.ts";

type ByKind = ClusterState["objects"];

export const webhookKinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] as const;

/** Whether a pod, or the template of the next, names an object of this kind. */
export function isNamed(kind: NeededKind, objects: ByKind): boolean {
  const names = (spec: PodSpec | undefined): boolean => needsOf(spec).some((need) => need.kind === kind);
  const {
    Pod = [],
    Deployment = [],
    StatefulSet = [],
    ReplicaSet = [],
    ReplicationController = [],
  } = objects;
  return (
    [Deployment, StatefulSet, ReplicaSet, ReplicationController].some((owners) =>
      owners.some(({ spec }) => names(spec?.template?.spec)),
    ) || Pod.some((pod) => !isDaemon(pod) && names(pod.spec))
  );
}

/** Kinds that are read only where the other objects show a use for them. */
export const isWanted = {
  Job: ({ Pod = [] }: ByKind): boolean =>
    Pod.some((pod) => {
      const owner = controllerOf(pod);
      return owner?.kind === "Job" && !groupOf(owner.apiVersion).includes(".") && isActive(pod);
    }),
  CSINode: ({ PersistentVolume = [] }: ByKind): boolean => PersistentVolume.some(({ spec }) => spec?.csi),
  RuntimeClass: (objects: ByKind): boolean => isNamed("RuntimeClass", objects),
  ServiceAccount: (objects: ByKind): boolean => isNamed("ServiceAccount", objects),
  ConfigMap: (objects: ByKind): boolean => isNamed("ConfigMap", objects),
};

export const KUBEADM_CONFIG = { namespace: "kube-system", name: "kubeadm-config" };

/** kubeadm writes its ClusterConfiguration as block YAML, with `local` or `external` right under `etcd`. */
export function hasExternalEtcd({ data }: { data?: unknown }): boolean {
  const text = isMapping(data) ? data.ClusterConfiguration : undefined;
  return typeof text === "string" && /^etcd:[ \t]*\r?\n[ \t]+external:/m.test(text);
}

/** From the text of the API server's /metrics. An API with no date of removal is left out. */
export function deprecatedApisIn(metrics: string): DeprecatedApi[] {
  const apis = new Map<string, DeprecatedApi>();
  for (const [, labels = "", value] of metrics.matchAll(
    /^apiserver_requested_deprecated_apis\{(.*)\} (\S+)/gm,
  )) {
    const label = (name: string): string => new RegExp(`(?:^|,)${name}="([^"]*)"`).exec(labels)?.[1] ?? "";
    const api = {
      group: label("group"),
      version: label("version"),
      resource: label("resource"),
      removedIn: label("removed_release"),
    };
    if (api.removedIn && Number(value) > 0) apis.set(JSON.stringify(api), api);
  }
  return [...apis.values()];
}

/** The latest moment that an object shows to have passed, in milliseconds, or 0. */
export function latestTimeIn({ kind, metadata, spec, status }: Record<string, unknown>): number {
  const at = (value: unknown, field: string): number => {
    const time = isMapping(value) ? value[field] : undefined;
    return (typeof time === "string" && Date.parse(time)) || 0;
  };
  const grace = isMapping(metadata) ? Number(metadata.deletionGracePeriodSeconds) : NaN;
  const conditions: unknown[] =
    isMapping(status) && Array.isArray(status.conditions) ? status.conditions : [];
  return conditions.reduce<number>(
    (latest, one) => Math.max(latest, at(one, "lastHeartbeatTime"), at(one, "lastTransitionTime")),
    Math.max(
      at(metadata, "creationTimestamp"),
      // A deletionTimestamp lies ahead of the deletion by the grace period.
      at(metadata, "deletionTimestamp") - 1000 * grace || 0,
      kind === "Lease" ? at(spec, "renewTime") : 0,
    ),
  );
}
