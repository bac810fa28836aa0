import type { Finding } from "../findings/finding.ts";
import type { Node, Objects } from "../kube/objects.ts";
import type { PlanKind } from "./shrink.ts";

/** A kind that is missing was not read, which is not the same as there being none. */
export type ObjectsByKind = { [K in PlanKind]?: Objects[K][] };

/** A cluster at one moment, shrunk to what the plan needs. */
export interface ClusterState {
  nodes: Node[];
  objects: Omit<ObjectsByKind, "Node">;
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
  HorizontalPodAutoscaler: "a surge may be planned for a Deployment that an autoscaler owns",
  PersistentVolumeClaim: "pods were not held to where their volumes are",
  PersistentVolume: "pods were not held to where their volumes are",
  Namespace: "a namespaceSelector could match namespaces by name only",
};
