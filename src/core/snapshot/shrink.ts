import { CORDON_ANNOTATION } from "../kube/cordon.ts";
import { isReady, type Node, type Objects, type Pod } from "../kube/objects.ts";
import { controllerOf, MIRROR_ANNOTATION } from "../kube/pods.ts";
import { UPGRADE_ANNOTATION } from "../roll/node-record.ts";
import { exclusiveDisks, unknownSpecFields } from "../plan/scheduler/unknowns.ts";
import {
  amount,
  fields,
  flag,
  isEmpty,
  listOf,
  mapOf,
  oneOf,
  present,
  quantity,
  text,
  unlessEmpty,
  whole,
  type Mask,
} from "./mask.ts";

// These masks are the whole of what a snapshot holds: no environment, command, image or annotation of a user's.

const operator = oneOf("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Equal");
const effect = oneOf("NoSchedule", "PreferNoSchedule", "NoExecute");
const policy = oneOf("Honor", "Ignore");
const truth = oneOf("True", "False", "Unknown");
const texts = listOf(text);
const labels = mapOf(text);
const quantities = mapOf(quantity);
const requirements = listOf(fields({ key: text, operator, values: texts }, ["key", "operator"]));
const selector = fields({ matchLabels: labels, matchExpressions: requirements });
const owners = listOf(
  fields(
    {
      apiVersion: text,
      kind: text,
      name: text,
      controller: flag,
    },
    ["kind", "name"],
  ),
);
const nodeTerms = fields({
  nodeSelectorTerms: listOf(fields({ matchExpressions: requirements, matchFields: requirements })),
});

function conditions(wanted: string): Mask {
  // YAML reads an unquoted True as a boolean.
  const status: Mask = (value) => (typeof value === "boolean" ? (value ? "True" : "False") : truth(value));
  const checked = listOf(
    fields({ type: oneOf(wanted), status, reason: text }),
    (kept: { type: string }) => kept.type === wanted,
  );
  return (value) => {
    // Anyone may add conditions, so the others' spelling matters only where this one is missing.
    const found = Array.isArray(value)
      ? value.filter((one: { type?: unknown } | null) => one?.type === wanted)
      : [];
    return checked(found.length > 0 ? found : value);
  };
}

function object(
  masks: Record<string, Mask>,
  metadata: Record<string, Mask> = {},
  required: string[] = [],
): Mask {
  return fields({ metadata: fields({ name: text, namespace: text, ...metadata }, ["name"]), ...masks }, [
    "metadata",
    ...required,
  ]);
}

const resources = unlessEmpty(fields({ requests: quantities, limits: quantities }));
const containers = listOf(
  fields({
    resources,
    restartPolicy: oneOf("Always"),
    ports: unlessEmpty(
      listOf(
        fields({ hostPort: whole, hostIP: text, protocol: oneOf("TCP", "UDP", "SCTP") }),
        (port: object) => "hostPort" in port,
      ),
    ),
  }),
);
const peerAffinity = fields({
  requiredDuringSchedulingIgnoredDuringExecution: listOf(
    fields({ labelSelector: selector, namespaces: texts, namespaceSelector: selector, topologyKey: text }, [
      "topologyKey",
    ]),
  ),
});
const volume = fields({
  name: text,
  persistentVolumeClaim: fields({ claimName: text }, ["claimName"]),
  ...Object.fromEntries(["emptyDir", "ephemeral", ...exclusiveDisks].map((kind) => [kind, present])),
});
const knownSpec = fields({
  nodeName: text,
  nodeSelector: labels,
  affinity: fields({
    nodeAffinity: fields({ requiredDuringSchedulingIgnoredDuringExecution: nodeTerms }),
    podAffinity: peerAffinity,
    podAntiAffinity: peerAffinity,
  }),
  tolerations: listOf(fields({ key: text, operator, value: text, effect })),
  topologySpreadConstraints: listOf(
    fields(
      {
        labelSelector: selector,
        matchLabelKeys: texts,
        maxSkew: whole,
        minDomains: whole,
        nodeAffinityPolicy: policy,
        nodeTaintsPolicy: policy,
        topologyKey: text,
        whenUnsatisfiable: oneOf("DoNotSchedule", "ScheduleAnyway"),
      },
      ["maxSkew", "topologyKey"],
    ),
  ),
  containers,
  initContainers: containers,
  overhead: quantities,
  resources,
  priority: whole,
  preemptionPolicy: text,
  schedulerName: text,
  resourceClaims: listOf(present),
  terminationGracePeriodSeconds: whole,
  volumes: unlessEmpty(listOf(volume, ({ name, ...source }: { name: string }) => !isEmpty(source))),
});

/** A field from a newer Kubernetes keeps its name, so that the plan can say that it does not know it. */
const podSpec: Mask = (value) => {
  const spec = knownSpec(value) as Record<string, unknown>;
  for (const name of unknownSpecFields(value as object)) spec[name] = {};
  return spec;
};

const pod = object(
  {
    spec: podSpec,
    status: fields({
      phase: oneOf("Pending", "Running", "Succeeded", "Failed"),
      conditions: conditions("Ready"),
      containerStatuses: listOf(
        fields({ restartCount: whole, state: fields({ waiting: fields({ reason: text }) }) }),
      ),
    }),
  },
  {
    labels,
    annotations: unlessEmpty(fields({ [MIRROR_ANNOTATION]: () => "" })),
    ownerReferences: owners,
    creationTimestamp: text,
    deletionTimestamp: text,
    finalizers: texts,
  },
  ["spec"],
);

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
      conditions: conditions("Ready"),
      nodeInfo: fields({ kubeletVersion: text }),
    }),
  },
  {
    uid: text,
    labels,
    annotations: unlessEmpty(fields({ [CORDON_ANNOTATION]: text, [UPGRADE_ANNOTATION]: text })),
    managedFields: unlessEmpty(listOf(cordonSetter, (entry: object) => "fieldsV1" in entry)),
  },
);

function workload(spec: Record<string, Mask> = {}, status: Record<string, Mask> = {}): Mask {
  const template = unlessEmpty(fields({ spec: unlessEmpty(fields({ nodeName: text })) }));
  const metadata = { ownerReferences: owners };
  return object({ spec: fields({ replicas: whole, template, ...spec }), status: fields(status) }, metadata);
}

const masks = {
  Node: node,
  Pod: pod,
  PodDisruptionBudget: object({
    spec: fields({
      selector,
      minAvailable: amount,
      maxUnavailable: amount,
      unhealthyPodEvictionPolicy: oneOf("AlwaysAllow"),
    }),
    status: fields({ expectedPods: whole, conditions: conditions("DisruptionAllowed") }),
  }),
  Deployment: workload(
    { strategy: fields({ type: oneOf("Recreate") }), paused: flag },
    { replicas: whole, updatedReplicas: whole },
  ),
  ReplicaSet: workload(),
  ReplicationController: workload(),
  StatefulSet: workload({ podManagementPolicy: oneOf("Parallel") }, { updateRevision: text }),
  DaemonSet: object({}),
  HorizontalPodAutoscaler: object({ spec: fields({ scaleTargetRef: fields({ kind: text, name: text }) }) }),
  PersistentVolumeClaim: object(
    { spec: fields({ accessModes: texts, volumeName: text }) },
    { deletionTimestamp: text },
  ),
  PersistentVolume: object(
    { spec: fields({ nodeAffinity: fields({ required: nodeTerms }), csi: present }) },
    { labels },
  ),
  Namespace: object({}, { labels }),
} satisfies { [K in keyof Objects]?: Mask };

export type PlanKind = keyof typeof masks;
export const planKinds = Object.keys(masks) as PlanKind[];

/** Keeps what the plan needs of an object. Throws Misshapen where that is not as Kubernetes writes it. */
export function shrink<K extends PlanKind>(kind: K, given: unknown): Objects[K] {
  const kept = masks[kind](given) as Pod & Node;
  if (kind === "Node" && kept.status?.allocatable) delete kept.status.capacity;
  if (kind === "Pod" && kept.status && isReady(kept))
    kept.status = { phase: kept.status.phase, conditions: READY };
  if (!["Node", "PersistentVolume", "Namespace"].includes(kind)) kept.metadata.namespace ??= "default";
  return kept as unknown as Objects[K];
}

const READY = [{ type: "Ready", status: "True" }];

/** A Deployment speaks for its ReplicaSets, of which it keeps ten old ones. */
export function isNeeded(kind: PlanKind, object: Pick<Pod, "metadata">): boolean {
  return kind !== "ReplicaSet" || controllerOf(object)?.kind !== "Deployment";
}
