import { groupOf, isMapping, pathOf, type Webhook } from "../kube/objects.ts";
import { controllerOf, isActive } from "../kube/pods.ts";
import type { ClusterState, DeprecatedApi } from "./state.ts";

type ByKind = ClusterState["objects"];

export const webhookKinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] as const;

/** The paths of the Services that webhooks call. No other Service is kept. */
export function servicesOfWebhooks(objects: ByKind): Set<string> {
  return new Set(
    webhookKinds
      .flatMap((kind) => objects[kind]?.flatMap(({ webhooks = [] }): Webhook[] => webhooks) ?? [])
      .flatMap(({ clientConfig: { service } }) => (service ? [pathOf(service)] : [])),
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
  Service: (objects: ByKind): boolean => servicesOfWebhooks(objects).size > 0,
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
