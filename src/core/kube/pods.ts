import {
  conditionOf,
  isReady,
  pathOf,
  type ObjectRef,
  type Pod,
  type PodSpec,
  type Taint,
} from "./objects.ts";

type Owner = NonNullable<Pod["metadata"]["ownerReferences"]>[number];

export const MIRROR_ANNOTATION = "kubernetes.io/config.mirror";
export const HASH_LABEL = "pod-template-hash";
/** The label and the annotation of a surge. */
export const SURGE_KEY = "slipway.k8s/surge";
export const CORDON_TAINT: Taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };

export function controllerOf(object: Pick<Pod, "metadata">): Owner | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

export function isTerminating(object: Pick<Pod, "metadata">): boolean {
  return Boolean(object.metadata.deletionTimestamp);
}

/** Neither finished nor on its way out. */
export function isActive(pod: Pod): boolean {
  return !isFinished(pod) && !isTerminating(pod);
}

/** Ready and staying: what a disruption budget counts. */
export function isHealthy(pod: Pod): boolean {
  return isActive(pod) && isReady(pod);
}

/** The scheduler has looked, and found no node. */
export function isUnschedulable(pod: Pod): boolean {
  return conditionOf(pod, "PodScheduled")?.status === "False";
}

export function isMirror(pod: Pod): boolean {
  return pod.metadata.annotations?.[MIRROR_ANNOTATION] !== undefined;
}

export function isDaemon(pod: Pod): boolean {
  const owner = controllerOf(pod);
  return owner?.kind === "DaemonSet" && owner.apiVersion === "apps/v1";
}

/** A DaemonSet's pod, in Kubernetes' own API group or in another project's. */
export function isPerNode(pod: Pod): boolean {
  return controllerOf(pod)?.kind === "DaemonSet";
}

/** The object that owns a workload, budget or autoscaler, and would undo a change to it. */
export function keeperOf(object: Pick<Pod, "metadata">): ObjectRef | undefined {
  const owner = controllerOf(object) ?? object.metadata.ownerReferences?.[0];
  return owner && { kind: owner.kind, namespace: object.metadata.namespace, name: owner.name };
}

/** The Deployment of a pod that a surge has taken out of its ReplicaSet. */
function surgedFor(pod: Pod): Owner | undefined {
  const { labels, ownerReferences } = pod.metadata;
  if (labels?.[SURGE_KEY] === undefined || controllerOf(pod)) return undefined;
  return ownerReferences?.find(({ kind }) => kind === "Deployment");
}

export function isSurged(pod: Pod): boolean {
  return surgedFor(pod) !== undefined;
}

export function isJobPod(pod: Pod): boolean {
  return controllerOf(pod)?.kind === "Job";
}

export function tolerates(spec: PodSpec | undefined, taint: Taint): boolean {
  return (spec?.tolerations ?? []).some(
    ({ key, effect, operator, value }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === "Exists" || (value ?? "") === (taint.value ?? "")),
  );
}

/** The claims that a pod mounts, those of its generic ephemeral volumes included. */
export function claimNamesOf(pod: Pod): string[] {
  return (pod.spec?.volumes ?? []).flatMap((volume) => {
    if (volume.persistentVolumeClaim) return [volume.persistentVolumeClaim.claimName];
    return volume.ephemeral ? [`${pod.metadata.name}-${volume.name}`] : [];
  });
}

export interface WorkloadRef {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
}

/**
 * The workload that would replace a pod, told from the pod alone: a Deployment names its ReplicaSets
 * after itself and the template's hash. Bare pods, static pods and Jobs have none.
 */
export function workloadOf(pod: Pod): WorkloadRef | undefined {
  const owner = controllerOf(pod) ?? surgedFor(pod);
  if (!owner || isJobPod(pod) || isMirror(pod)) return undefined;
  const { apiVersion, kind, name } = owner;
  const namespace = pod.metadata.namespace ?? "default";
  const suffix = `-${pod.metadata.labels?.[HASH_LABEL]}`;
  return kind === "ReplicaSet" && name.endsWith(suffix)
    ? { apiVersion, kind: "Deployment", namespace, name: name.slice(0, -suffix.length) }
    : { apiVersion, kind, namespace, name };
}

/** What people know a pod by: its workload, or its Job. */
export function ownerOf(pod: Pod): ObjectRef | undefined {
  const owner = isJobPod(pod) ? controllerOf(pod) : workloadOf(pod);
  return owner && { kind: owner.kind, namespace: pod.metadata.namespace ?? "default", name: owner.name };
}

/** A CronJob names each Job after the minute of its start. */
const MINUTE = /-\d{8,}$/;

export function isCronJobPod(pod: Pod): boolean {
  return isJobPod(pod) && MINUTE.test(controllerOf(pod)!.name);
}

/** A pattern for a pod and those that replace it. */
export function patternFor(pod: Pod): string {
  const path = pathOf(ownerOf(pod) ?? pod.metadata);
  return isJobPod(pod) ? path.replace(MINUTE, "-*") : path;
}
