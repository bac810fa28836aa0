import { resources, type Objects } from "../kube/objects.ts";
import type { WorkloadRef } from "../kube/pods.ts";

export interface WorkloadState extends WorkloadRef {
  desired: number;
  ready: number;
}

export const builtInKinds = [
  "Deployment",
  "StatefulSet",
  "DaemonSet",
  "ReplicaSet",
  "ReplicationController",
] as const;

export type BuiltInKind = (typeof builtInKinds)[number];
export type BuiltIn = Objects[BuiltInKind];

/** The API group counts too: OpenKruise has a StatefulSet of its own. */
export function builtInKindOf({ apiVersion, kind }: WorkloadRef): BuiltInKind | undefined {
  return builtInKinds.find((known) => known === kind && resources[known].apiVersion === apiVersion);
}

export function keyOf({ apiVersion, kind, namespace, name }: WorkloadRef): string {
  return `${apiVersion} ${kind} ${namespace}/${name}`;
}

export function refOf(kind: BuiltInKind, { metadata }: Pick<BuiltIn, "metadata">): WorkloadRef {
  const { namespace = "default", name } = metadata;
  return { apiVersion: resources[kind].apiVersion, kind, namespace, name };
}

/** What the workload's controller last reported. */
export function stateOf(kind: BuiltInKind, object: BuiltIn): WorkloadState {
  if (kind === "DaemonSet") {
    const { status } = object as Objects["DaemonSet"];
    const [desired, ready] = [status?.desiredNumberScheduled ?? 0, status?.numberReady ?? 0];
    return { ...refOf(kind, object), desired, ready };
  }
  const { spec, status } = object as Objects[Exclude<BuiltInKind, "DaemonSet">];
  return { ...refOf(kind, object), desired: spec?.replicas ?? 1, ready: status?.readyReplicas ?? 0 };
}
