import type * as k8s from "@kubernetes/client-node";

/** A type as it is on the wire, where times are strings. */
export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [Key in keyof T]: Wire<T[Key]> }
      : T;

export type Metadata = Wire<k8s.V1ObjectMeta> & { name: string; uid: string };

/** An object that the API server has stored, and so has a name and a UID. */
type Stored<T> = Omit<Wire<T>, "metadata"> & { metadata: Metadata };

export type Pod = Stored<k8s.V1Pod>;
export type Node = Stored<k8s.V1Node>;
export type Budget = Stored<k8s.V1PodDisruptionBudget>;
export type Deployment = Stored<k8s.V1Deployment>;
export type Volume = Stored<k8s.V1PersistentVolume>;
export type Claim = Stored<k8s.V1PersistentVolumeClaim>;
export type Attachment = Stored<k8s.V1VolumeAttachment>;
export type Lease = Stored<k8s.V1Lease>;
export type KubeEvent = Stored<k8s.CoreV1Event>;
export type Job = Stored<k8s.V1Job>;
export type Quota = Stored<k8s.V1ResourceQuota>;
export type LimitRange = Stored<k8s.V1LimitRange>;
export type Webhook = Wire<k8s.V1ValidatingWebhook>;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;
export type Container = Wire<k8s.V1Container>;
export type PodSpec = Wire<k8s.V1PodSpec>;
export type LabelSelector = Wire<k8s.V1LabelSelector>;
export type Taint = Wire<k8s.V1Taint>;

export interface Objects {
  Pod: Pod;
  Node: Node;
  Namespace: Stored<k8s.V1Namespace>;
  ConfigMap: Stored<k8s.V1ConfigMap>;
  Event: KubeEvent;
  PersistentVolume: Volume;
  PersistentVolumeClaim: Claim;
  ReplicationController: Stored<k8s.V1ReplicationController>;
  Deployment: Deployment;
  ReplicaSet: Stored<k8s.V1ReplicaSet>;
  StatefulSet: Stored<k8s.V1StatefulSet>;
  DaemonSet: Stored<k8s.V1DaemonSet>;
  PodDisruptionBudget: Budget;
  HorizontalPodAutoscaler: Stored<k8s.V2HorizontalPodAutoscaler>;
  VolumeAttachment: Attachment;
  Lease: Lease;
  Job: Job;
  Service: Stored<k8s.V1Service>;
  EndpointSlice: Stored<k8s.V1EndpointSlice>;
  ResourceQuota: Quota;
  LimitRange: LimitRange;
  PriorityClass: Stored<k8s.V1PriorityClass>;
  RuntimeClass: Stored<k8s.V1RuntimeClass>;
  ServiceAccount: Stored<k8s.V1ServiceAccount>;
  CSINode: Stored<k8s.V1CSINode>;
  ValidatingWebhookConfiguration: Stored<k8s.V1ValidatingWebhookConfiguration>;
  MutatingWebhookConfiguration: Stored<k8s.V1MutatingWebhookConfiguration>;
}

export type Kind = keyof Objects;

export const resources: Record<Kind, { apiVersion: string; plural: string }> = {
  Pod: { apiVersion: "v1", plural: "pods" },
  Node: { apiVersion: "v1", plural: "nodes" },
  Namespace: { apiVersion: "v1", plural: "namespaces" },
  ConfigMap: { apiVersion: "v1", plural: "configmaps" },
  Event: { apiVersion: "v1", plural: "events" },
  PersistentVolume: { apiVersion: "v1", plural: "persistentvolumes" },
  PersistentVolumeClaim: { apiVersion: "v1", plural: "persistentvolumeclaims" },
  ReplicationController: { apiVersion: "v1", plural: "replicationcontrollers" },
  Deployment: { apiVersion: "apps/v1", plural: "deployments" },
  ReplicaSet: { apiVersion: "apps/v1", plural: "replicasets" },
  StatefulSet: { apiVersion: "apps/v1", plural: "statefulsets" },
  DaemonSet: { apiVersion: "apps/v1", plural: "daemonsets" },
  PodDisruptionBudget: { apiVersion: "policy/v1", plural: "poddisruptionbudgets" },
  HorizontalPodAutoscaler: { apiVersion: "autoscaling/v2", plural: "horizontalpodautoscalers" },
  VolumeAttachment: { apiVersion: "storage.k8s.io/v1", plural: "volumeattachments" },
  Lease: { apiVersion: "coordination.k8s.io/v1", plural: "leases" },
  Job: { apiVersion: "batch/v1", plural: "jobs" },
  Service: { apiVersion: "v1", plural: "services" },
  EndpointSlice: { apiVersion: "discovery.k8s.io/v1", plural: "endpointslices" },
  ResourceQuota: { apiVersion: "v1", plural: "resourcequotas" },
  LimitRange: { apiVersion: "v1", plural: "limitranges" },
  PriorityClass: { apiVersion: "scheduling.k8s.io/v1", plural: "priorityclasses" },
  RuntimeClass: { apiVersion: "node.k8s.io/v1", plural: "runtimeclasses" },
  ServiceAccount: { apiVersion: "v1", plural: "serviceaccounts" },
  CSINode: { apiVersion: "storage.k8s.io/v1", plural: "csinodes" },
  ValidatingWebhookConfiguration: {
    apiVersion: "admissionregistration.k8s.io/v1",
    plural: "validatingwebhookconfigurations",
  },
  MutatingWebhookConfiguration: {
    apiVersion: "admissionregistration.k8s.io/v1",
    plural: "mutatingwebhookconfigurations",
  },
};

/** "apps" for apps/v1, and "" for v1. */
export function groupOf(apiVersion = ""): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export interface ObjectRef {
  kind: string;
  namespace?: string;
  name: string;
}

export function refTo(kind: string, { metadata }: { metadata: Metadata }): ObjectRef {
  const { namespace, name } = metadata;
  return namespace ? { kind, namespace, name } : { kind, name };
}

/** "shop/api", or "node1". */
export function pathOf({ namespace, name }: { namespace?: string; name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** "Deployment shop/api". Also serves as a key. */
export function titleOf(ref: ObjectRef): string {
  return `${ref.kind} ${pathOf(ref)}`;
}

export function conditionOf<C extends { type: string }>(
  object: { status?: { conditions?: C[] } },
  type: string,
): C | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

/** Whether a pod or a node has the condition Ready. */
export function nameOf({ metadata }: { metadata: { name: string } }): string {
  return metadata.name;
}

export function isReady(object: { status?: { conditions?: { type: string; status: string }[] } }): boolean {
  return conditionOf(object, "Ready")?.status === "True";
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function kubeletVersionOf(node: Node): string | undefined {
  return node.status?.nodeInfo?.kubeletVersion;
}
