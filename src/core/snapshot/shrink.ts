import { CORDON_ANNOTATION } from "../kube/cordon.ts";
import type { Job, Node, Objects, Pod, Webhook } from "../kube/objects.ts";
import { controllerOf } from "../kube/pods.ts";
import { UPGRADE_ANNOTATION } from "../roll/node-record.ts";
import {
  conditions,
  effect,
  labels,
  nodeTerms,
  object,
  owners,
  quantities,
  selector,
  texts,
} from "./common.ts";
import { amount, fields, flag, listOf, oneOf, present, text, unlessEmpty, whole, type Mask } from "./mask.ts";
import { podMask, templateMask } from "./pod.ts";
import { sharing } from "./share.ts";

// These masks, with those of pod.ts and custom.ts, are the whole of what a snapshot holds: no environment,
// command, image or annotation of a user's.

const cordonSetter = fields({
  manager: text,
  fieldsV1: unlessEmpty(fields({ "f:spec": unlessEmpty(fields({ "f:unschedulable": present })) })),
});

const node = object(
  {
    spec: fields({ unschedulable: flag, taints: listOf(fields({ key: text, value: text, effect })) }),
    status: fields({
      allocatable: quantities,
      capacity: quantities,
      addresses: listOf(fields({ type: text, address: text })),
      conditions: conditions(["Ready", "EtcdIsVoter"]),
      nodeInfo: fields({ kubeletVersion: text, containerRuntimeVersion: text }),
    }),
  },
  {
    uid: text,
    labels,
    annotations: unlessEmpty(fields({ [CORDON_ANNOTATION]: text, [UPGRADE_ANNOTATION]: text })),
    managedFields: unlessEmpty(listOf(cordonSetter, (entry: object) => "fieldsV1" in entry)),
  },
);

const budget = object(
  {
    spec: fields({
      selector,
      minAvailable: amount,
      maxUnavailable: amount,
      unhealthyPodEvictionPolicy: oneOf("AlwaysAllow"),
    }),
    status: fields({ expectedPods: whole, conditions: conditions(["DisruptionAllowed"]) }),
  },
  { labels, ownerReferences: owners },
);

const failureRule = fields({
  action: text,
  onExitCodes: fields({ operator: text, values: listOf(whole) }),
  onPodConditions: listOf(fields({ type: text, status: text })),
});
const job = object(
  {
    spec: fields({
      parallelism: whole,
      backoffLimit: whole,
      backoffLimitPerIndex: whole,
      activeDeadlineSeconds: whole,
      podFailurePolicy: fields({ rules: listOf(failureRule) }),
    }),
    status: fields({ failed: whole, conditions: conditions(["Complete", "Failed"]) }),
  },
  { ownerReferences: owners },
);

const quota = object({
  spec: fields({
    hard: quantities,
    scopes: texts,
    scopeSelector: fields({
      matchExpressions: listOf(fields({ scopeName: text, operator: text, values: texts }, ["scopeName"])),
    }),
  }),
  status: fields({ hard: quantities, used: quantities }),
});

const limitRange = object({
  spec: fields({
    limits: listOf(
      fields({
        type: oneOf("Container", "Pod"),
        min: quantities,
        max: quantities,
        default: quantities,
        defaultRequest: quantities,
        maxLimitRequestRatio: quantities,
      }),
    ),
  }),
});

const webhook = fields(
  {
    name: text,
    failurePolicy: oneOf("Fail", "Ignore"),
    clientConfig: fields({ service: fields({ name: text, namespace: text }, ["name", "namespace"]) }),
    rules: listOf(
      fields({ apiGroups: texts, apiVersions: texts, operations: texts, resources: texts, scope: text }),
    ),
    namespaceSelector: selector,
    objectSelector: selector,
    matchConditions: listOf(fields({ name: text })),
  },
  ["clientConfig"],
);
/** Only a webhook that fails closed, and that runs in the cluster, can be taken down by a roll. */
const webhooks = object({
  webhooks: listOf(
    webhook,
    (kept: Webhook) => kept.failurePolicy !== "Ignore" && "service" in kept.clientConfig,
  ),
});

function podOwners(
  withSecurity: boolean,
): Record<"Pod" | "Deployment" | "ReplicaSet" | "ReplicationController" | "StatefulSet", Mask> {
  const template = templateMask(withSecurity);
  const workload = (spec: Record<string, Mask> = {}, status: Record<string, Mask> = {}): Mask =>
    object(
      {
        spec: fields({ replicas: whole, minReadySeconds: whole, template, ...spec }),
        status: fields(status),
      },
      { ownerReferences: owners },
    );
  return {
    Pod: podMask(withSecurity),
    Deployment: workload(
      {
        strategy: fields({ type: oneOf("Recreate"), rollingUpdate: fields({ maxSurge: amount }) }),
        paused: flag,
      },
      { replicas: whole, updatedReplicas: whole },
    ),
    ReplicaSet: workload(),
    ReplicationController: workload(),
    StatefulSet: workload(
      {
        podManagementPolicy: oneOf("Parallel"),
        updateStrategy: fields({ type: text, rollingUpdate: fields({ partition: whole }) }),
      },
      { updateRevision: text },
    ),
  };
}

/** Namespaces come first, as they decide how much is kept of a pod. */
const masks = {
  Namespace: object({}, { labels }),
  Node: node,
  ...podOwners(false),
  PodDisruptionBudget: budget,
  DaemonSet: object({}),
  Job: job,
  HorizontalPodAutoscaler: object(
    {
      spec: fields({
        scaleTargetRef: fields({ apiVersion: text, kind: text, name: text }),
        minReplicas: whole,
        maxReplicas: whole,
      }),
    },
    { ownerReferences: owners },
  ),
  PersistentVolumeClaim: object(
    { spec: fields({ accessModes: texts, volumeName: text }) },
    { deletionTimestamp: text },
  ),
  PersistentVolume: object(
    {
      spec: fields({
        nodeAffinity: fields({ required: nodeTerms }),
        csi: fields({ driver: text }),
        hostPath: present,
        local: present,
      }),
    },
    { labels },
  ),
  CSINode: object({
    spec: fields({
      drivers: listOf(fields({ name: text, allocatable: fields({ count: whole }) }, ["name"])),
    }),
  }),
  ResourceQuota: quota,
  LimitRange: limitRange,
  Service: object({
    spec: fields({ selector: labels, type: oneOf("LoadBalancer"), externalTrafficPolicy: oneOf("Local") }),
  }),
  PriorityClass: object({}),
  RuntimeClass: object({}),
  ServiceAccount: object({}),
  ConfigMap: object({}),
  ValidatingWebhookConfiguration: webhooks,
  MutatingWebhookConfiguration: webhooks,
} satisfies { [K in keyof Objects]?: Mask };

export type PlanKind = keyof typeof masks;
export const planKinds = Object.keys(masks) as PlanKind[];

const securityMasks: Partial<Record<PlanKind, Mask>> = podOwners(true);
const clusterWide = new Set<PlanKind>([
  "Node",
  "PersistentVolume",
  "Namespace",
  "CSINode",
  "PriorityClass",
  "RuntimeClass",
  "ValidatingWebhookConfiguration",
  "MutatingWebhookConfiguration",
]);

export const ENFORCE_LABEL = "pod-security.kubernetes.io/enforce";

export function enforcesPodSecurity({ metadata }: Pick<Pod, "metadata">): boolean {
  return (metadata.labels?.[ENFORCE_LABEL] ?? "privileged") !== "privileged";
}

/** The last object of each kind, with which the next shares what they have alike. So none may be changed. */
const latest = new Map<PlanKind, unknown>();

/**
 * Keeps what the plan needs of an object. Throws Misshapen where that is not as Kubernetes writes it.
 * `withSecurity` is for an object in a namespace that enforces Pod Security.
 */
export function shrink<K extends PlanKind>(kind: K, given: unknown, withSecurity = false): Objects[K] {
  const mask = (withSecurity && securityMasks[kind]) || masks[kind];
  const kept = mask(given) as Node;
  if (kind === "Node" && kept.status?.allocatable) delete kept.status.capacity;
  if (!clusterWide.has(kind)) kept.metadata.namespace ??= "default";
  latest.set(kind, sharing(kept, latest.get(kind)));
  return latest.get(kind) as Objects[K];
}

/** A Deployment speaks for its ReplicaSets, of which it keeps ten old ones. A Job that has ended loses nothing. */
export function isNeeded(kind: PlanKind, object: Pick<Pod, "metadata">): boolean {
  if (kind === "Job")
    return !(object as Job).status?.conditions?.some(
      ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
    );
  return kind !== "ReplicaSet" || controllerOf(object)?.kind !== "Deployment";
}
