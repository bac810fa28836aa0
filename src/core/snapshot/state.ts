import type { Finding } from "../findings/finding.ts";
import type { Node, Objects } from "../kube/objects.ts";
import type { CustomByKind, CustomKind } from "./custom.ts";
import type { PlanKind } from "./shrink.ts";

/** A kind that is missing was not read, which is not the same as there being none. */
export type ObjectsByKind = { [K in PlanKind]?: Objects[K][] };

/** An API that the API server has served since it started, and that a later Kubernetes removes. */
export interface DeprecatedApi {
  group: string;
  version: string;
  resource: string;
  /** Such as "1.32". */
  removedIn: string;
}

/** A cluster at one moment, shrunk to what the plan needs. */
export interface ClusterState {
  nodes: Node[];
  objects: Omit<ObjectsByKind, "Node">;
  /** The operators' own objects. A kind is missing where it is not installed, or was not read. */
  custom?: CustomByKind;
  /** Whether kubeadm-config says that etcd is external. Undefined where that was not read. */
  externalEtcd?: boolean;
  /** Undefined where the API server's metrics were not read. */
  deprecatedApis?: DeprecatedApi[];
  /** The kinds that the account was not allowed to list. */
  forbidden?: (PlanKind | CustomKind | "/metrics")[];
  /**
   * By the title of a pod's controller, why the API server refused a dry run of its next pod, or "" if it did
   * not. Only a live plan has these.
   */
  dryRuns?: ReadonlyMap<string, string>;
  serverVersion?: string;
  /** When it was read. */
  takenAt?: string;
  /** What could not be read. */
  findings: Finding[];
}

/** What the plan loses without each kind other than nodes and pods. Completes "…, so ". */
export const losses: Record<Exclude<PlanKind, "Node" | "Pod">, string> = {
  PodDisruptionBudget: "budgets were not consulted",
  Deployment: "Deployments' replica counts were taken from their pods, and no surge was planned",
  ReplicaSet: "bare ReplicaSets' replica counts were taken from their pods",
  ReplicationController: "ReplicationControllers' replica counts were taken from their pods",
  StatefulSet: "StatefulSets' replica counts were taken from their pods, and their order was not followed",
  DaemonSet: "every DaemonSet that a pod names was taken to exist",
  HorizontalPodAutoscaler: "a remedy may name a replica count that an autoscaler owns",
  PersistentVolumeClaim: "pods were not held to where their volumes are",
  PersistentVolume: "pods were not held to where their volumes are",
  Namespace: "a namespaceSelector could match namespaces by name only, and Pod Security was not checked",
  Job: "it is not known whether an interrupted Job would run again",
  CSINode: "the nodes' limits on attached volumes were not counted",
  ResourceQuota: "replacement pods were not checked against quotas",
  LimitRange: "replacement pods were not checked against limit ranges",
  Service: "load balancers, admission webhooks and Services that go dark were not checked",
  PriorityClass: "it is not known whether new pods would find their PriorityClass",
  RuntimeClass: "it is not known whether new pods would find their RuntimeClass",
  ServiceAccount: "it is not known whether new pods would find their ServiceAccount",
  ConfigMap: "it is not known whether new pods would find their ConfigMaps",
  ValidatingWebhookConfiguration: "validating webhooks were not checked",
  MutatingWebhookConfiguration: "mutating webhooks were not checked",
};
