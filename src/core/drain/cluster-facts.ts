import type { Claim, Job, Node, Objects, Pod, Volume } from "../kube/objects.ts";
import type { WorkloadRef } from "../kube/pods.ts";
import type { PodQuery } from "../operators/operator.ts";
import type { CustomByKind } from "../snapshot/custom.ts";
import type { Tally } from "./budgets.ts";
import type { Circumstances } from "./pod-rules.ts";

export type Owner = Objects["Deployment" | "ReplicaSet" | "ReplicationController" | "StatefulSet"];

/**
 * What the judgement of a pod may ask about the cluster. The plan answers from its snapshot, and a drain
 * from what it has just read. Undefined means "there is none" or "not known".
 */
export interface ClusterFacts extends Circumstances {
  nodeOf(pod: Pod): Node | undefined;
  /** The budgets that cover the pod. Undefined where budgets could not be read. */
  budgetsOf(pod: Pod): Tally[] | undefined;
  owner(workload: WorkloadRef): Owner | undefined;
  autoscalerOf(workload: WorkloadRef): Objects["HorizontalPodAutoscaler"] | undefined;
  jobOf(pod: Pod): Job | undefined;
  /** How many pods of this pod's Job the drain takes. */
  podsOfJobLeaving?(pod: Pod): number;
  claimsOf(pod: Pod): Claim[];
  /** The volume that is bound to one of the pod's claims. */
  volumeOf(pod: Pod, claim: string): Volume | undefined;
  podsWith(query: PodQuery): Pod[] | undefined;
  custom: CustomByKind;
  /** Whether another node has the labels, and only the taints, that the pod and these volumes allow. */
  hasOtherNode(pod: Pod, volumes?: Volume[]): boolean;
  /** Whether a node is cordoned, and still will be in this node's turn. */
  isCordoned(node: string): boolean;
  /** The nodes that an interrupted roll has out, and brings back before it goes on. */
  nodesOut?: Iterable<string>;
  /** Whether a pod is ready, or will be before this node's turn. */
  isUp(pod: Pod): boolean;
  /** Whether the nodes of two pods are drained together. */
  goTogether(pod: Pod, other: Pod): boolean;
  /**
   * Set by the plan, whose simulation asks `allows` as the roll goes on: today's count of ready pods
   * then decides nothing.
   */
  isSimulated?: boolean;
  /** The pod is known to be one that its controller has put back on the cordoned node. */
  hasReturned?: boolean;
  /** Why there cannot be one more pod like this one, such as a full quota. */
  whyNoExtraPod?(pod: Pod): string | undefined;
  /** Why a surge that was tried, or weighed against the live cluster, is not made. */
  surgeDeclined?: string;
}
