import { groupOf, isMapping, type Metadata, type Pod } from "../kube/objects.ts";
import { isActive, isHealthy, isTerminating, type WorkloadRef } from "../kube/pods.ts";
import type { WorkloadState } from "./state.ts";

// An owner without a scale subresource does not say how many pods it wants, so its pods have to.

export interface UnscaledOwner {
  metadata: Metadata;
  spec?: unknown;
  status?: unknown;
}

export function keepsRunning(pod: Pod): boolean {
  return (pod.spec?.restartPolicy ?? "Always") === "Always";
}

/** A task's pod or a VM's launcher is not replaced when it ends. Nor is a pod that a core object owns. */
export function replacesPods({ apiVersion }: WorkloadRef, pods: Pod[]): boolean {
  const isTask = pods.length > 0 && !pods.some(keepsRunning);
  return !isTask && !["", "kubevirt.io"].includes(groupOf(apiVersion));
}

export function hasEnded(owner: UnscaledOwner): boolean {
  const phase = isMapping(owner.status) ? owner.status.phase : undefined;
  return isTerminating(owner) || ["Succeeded", "Completed", "Failed"].some((end) => end === phase);
}

/** The one node that an owner's pod belongs on, as a Longhorn instance manager's does. */
export function homeOf({ spec }: UnscaledOwner): string | undefined {
  const name = isMapping(spec) ? (spec.nodeID ?? spec.nodeName) : undefined;
  return typeof name === "string" && name !== "" ? name : undefined;
}

/** It wants the pods that it has, and at least `least`. Undefined where that is none. */
export function stateFromPods(ref: WorkloadRef, pods: Pod[], least: number): WorkloadState | undefined {
  const { apiVersion, kind, namespace, name } = ref;
  const desired = Math.max(least, pods.filter(isActive).length);
  return desired > 0
    ? { apiVersion, kind, namespace, name, desired, ready: pods.filter(isHealthy).length }
    : undefined;
}
