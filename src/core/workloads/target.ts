import { conditionOf, type LabelSelector, type Objects, type Pod } from "../kube/objects.ts";
import { controllerOf, isHealthy, workloadOf } from "../kube/pods.ts";
import { matches } from "../kube/selector.ts";
import { groupBy } from "../text.ts";
import { keyOf, stateOf, type BuiltIn, type BuiltInKind, type WorkloadState } from "./state.ts";

/** A workload that is waited for, as last seen. */
export interface Target {
  state: WorkloadState;
  /** How many pods were ready before; without it, all must be. */
  before?: number;
  uid?: string;
  /** False while the controller has not seen the latest spec: its counts then describe an older one. */
  observed: boolean;
  selector?: LabelSelector;
  /** Why the controller says that it cannot create pods. */
  failure?: string;
  /** Where they have been read. */
  pods?: Pod[];
}

export function targetOf(kind: BuiltInKind, object: BuiltIn, before?: number): Target {
  const { metadata, spec, status } = object as Objects["Deployment"];
  const failure = conditionOf({ status }, "ReplicaFailure");
  return {
    state: stateOf(kind, object),
    before,
    uid: metadata.uid,
    observed: (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0),
    selector:
      kind === "ReplicationController"
        ? { matchLabels: (object as Objects[typeof kind]).spec?.selector }
        : spec?.selector,
    failure: failure?.status === "True" ? failure.message : undefined,
  };
}

export function neededBy({ state, before }: Target): number {
  return Math.min(before ?? Infinity, state.desired);
}

/** Right after an eviction the controller still counts the evicted pod, so the lower count is the true one. */
export function readyOf({ state, pods }: Target): number {
  return pods ? Math.min(state.ready, pods.filter(isHealthy).length) : state.ready;
}

export function isBack(target: Target): boolean {
  return target.before === 0 || (target.observed && readyOf(target) >= neededBy(target));
}

/** Gives each target its own among `pods`. */
export function withPods(targets: Target[], pods: Pod[]): Target[] {
  const byController = groupBy(pods, (pod) => controllerOf(pod)?.uid);
  const byWorkload = groupBy(pods, (pod) => {
    const owner = workloadOf(pod);
    // A ReplicaSet that a Deployment has adopted is not named after it, and is found by its labels.
    return owner?.kind === "ReplicaSet" ? owner.namespace : owner && keyOf(owner);
  });
  const podsOf = ({ state, uid, selector }: Target): Pod[] => {
    if (state.kind !== "Deployment") return byController.get(uid) ?? [];
    const adopted = byWorkload.get(state.namespace)?.filter((pod) => matches(selector, pod.metadata.labels));
    return [...(byWorkload.get(keyOf(state)) ?? []), ...(adopted ?? [])];
  };
  return targets.map((target) => ({ ...target, pods: target.pods ?? podsOf(target) }));
}
