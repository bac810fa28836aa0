import type { PodSpec } from "../../kube/objects.ts";

/** Volumes of which the scheduler lets only one pod on a node have the same disk. */
export const exclusiveDisks = ["awsElasticBlockStore", "gcePersistentDisk", "iscsi", "rbd"] as const;

/** The fields of a pod's spec up to Kubernetes 1.34. The model either uses them, or the scheduler does not. */
const specFields = new Set(
  `activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy
  enableServiceLinks ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname
  hostnameOverride imagePullSecrets initContainers nodeName nodeSelector os overhead preemptionPolicy priority
  priorityClassName readinessGates resourceClaims resources restartPolicy runtimeClassName schedulerName
  schedulingGates securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace
  subdomain terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes`.split(/\s+/),
);

export function unknownSpecFields(spec: object): string[] {
  return Object.keys(spec).filter((name) => !specFields.has(name));
}

/** By name, what may keep a pod from a node without the model knowing. */
export function unknownConstraints(spec: PodSpec | undefined): string[] {
  if (!spec) return [];
  const { schedulerName = "default-scheduler", resourceClaims = [], tolerations = [], volumes = [] } = spec;
  const unknown = unknownSpecFields(spec).map((name) => `the field spec.${name}`);
  if (schedulerName !== "default-scheduler") unknown.push(`schedulerName ${schedulerName}`);
  if (resourceClaims.length > 0) unknown.push("resourceClaims (dynamic resource allocation)");
  for (const { operator = "Equal" } of tolerations)
    if (operator !== "Equal" && operator !== "Exists") unknown.push(`the toleration operator ${operator}`);
  for (const volume of volumes) {
    if (volume.ephemeral) unknown.push(`where the ephemeral volume ${volume.name} can be provisioned`);
    for (const kind of exclusiveDisks) if (volume[kind]) unknown.push(`the ${kind} volume ${volume.name}`);
  }
  return unknown;
}
