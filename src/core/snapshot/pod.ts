import { mayHoldData } from "../drain/host-data.ts";
import { isMapping, isReady, type Container, type Pod, type PodSpec } from "../kube/objects.ts";
import { isNeed } from "../admission/needs.ts";
import { isMirror, MIRROR_ANNOTATION } from "../kube/pods.ts";
import { patroniStatusIn } from "../operators/patroni.ts";
import { exclusiveDisks, unknownSpecFields } from "../plan/scheduler/unknowns.ts";
import {
  conditions,
  effect,
  labels,
  nodeTerms,
  object,
  operator,
  owners,
  quantities,
  selector,
  texts,
} from "./common.ts";
import {
  fields,
  flag,
  isEmpty,
  listOf,
  oneOf,
  present,
  text,
  unlessEmpty,
  whole,
  type Mask,
} from "./mask.ts";

/** The Vertical Pod Autoscaler sets it on a pod whose requests it has changed. */
export const VPA_ANNOTATION = "vpaUpdates";
export const APPARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io/";
/** The volume types that the restricted Pod Security Standard does not allow. */
export const unsafeVolumes = `hostPath gcePersistentDisk awsElasticBlockStore gitRepo nfs iscsi glusterfs rbd
  flexVolume cinder cephfs flocker fc azureFile vsphereVolume quobyte azureDisk photonPersistentDisk
  portworxVolume scaleIO storageos`.split(/\s+/);

const policy = oneOf("Honor", "Ignore");
const resources = unlessEmpty(fields({ requests: quantities, limits: quantities }));
const ports = unlessEmpty(
  listOf(
    fields({ hostPort: whole, hostIP: text, protocol: oneOf("TCP", "UDP", "SCTP") }),
    (port: object) => "hostPort" in port,
  ),
);
const peerAffinity = fields({
  requiredDuringSchedulingIgnoredDuringExecution: listOf(
    fields({ labelSelector: selector, namespaces: texts, namespaceSelector: selector, topologyKey: text }, [
      "topologyKey",
    ]),
  ),
});

// Of a ConfigMap, only the name is kept, and only where the pod cannot start without it.
const reference = fields({ name: text, optional: flag });
const configMap: Mask = (value) => {
  const { name, optional } = reference(value) as { name?: string; optional?: boolean };
  return isNeed("ConfigMap", name) && !optional ? { name } : undefined;
};
const listHaving = (masks: Record<string, Mask>): Mask =>
  unlessEmpty(listOf(fields(masks), (kept: object) => !isEmpty(kept)));
const env = listHaving({ valueFrom: unlessEmpty(fields({ configMapKeyRef: configMap })) });
const envFrom = listHaving({ configMapRef: configMap });
const projected = unlessEmpty(fields({ sources: listHaving({ configMap }) }));

const scheduling = {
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
  overhead: quantities,
  priority: whole,
  preemptionPolicy: text,
  schedulerName: text,
  resourceClaims: listOf(present),
  terminationGracePeriodSeconds: whole,
  activeDeadlineSeconds: whole,
  restartPolicy: (value: unknown) => (text(value) === "Always" ? undefined : text(value)),
};

// What the Pod Security Standards look at. It is kept only in a namespace that enforces one.
const profile = fields({ type: text });
const securityContext = unlessEmpty(
  fields({
    privileged: flag,
    allowPrivilegeEscalation: flag,
    capabilities: fields({ add: texts, drop: texts }),
    procMount: text,
    runAsNonRoot: flag,
    runAsUser: whole,
    seccompProfile: profile,
    appArmorProfile: profile,
    seLinuxOptions: fields({ type: text, user: text, role: text }),
    windowsOptions: fields({ hostProcess: flag }),
    sysctls: listOf(fields({ name: text })),
  }),
);
const host = unlessEmpty(fields({ host: (value) => (text(value) ? "set" : undefined) }));
const handler = unlessEmpty(fields({ httpGet: host, tcpSocket: host }));
const containerSecurity = {
  securityContext,
  livenessProbe: handler,
  readinessProbe: handler,
  startupProbe: handler,
  lifecycle: unlessEmpty(fields({ postStart: handler, preStop: handler })),
};
const podSecurity = {
  securityContext,
  hostNetwork: flag,
  hostPID: flag,
  hostIPC: flag,
  hostUsers: flag,
  os: fields({ name: text }),
};

/** `more` is of each container. */
function specFields(withSecurity: boolean, more: Record<string, Mask> = {}): Record<string, Mask> {
  const containers = listOf(
    fields({
      name: text,
      resources,
      restartPolicy: oneOf("Always"),
      ports,
      env,
      envFrom,
      ...(withSecurity && containerSecurity),
      ...more,
    }),
  );
  const sources = ["emptyDir", "ephemeral", "hostPath", ...(withSecurity ? unsafeVolumes : exclusiveDisks)];
  const volume = fields({
    name: text,
    persistentVolumeClaim: fields({ claimName: text }, ["claimName"]),
    configMap,
    projected,
    ...Object.fromEntries(sources.map((kind) => [kind, present])),
  });
  return {
    nodeName: text,
    priorityClassName: text,
    runtimeClassName: text,
    serviceAccountName: (value) => (isNeed("ServiceAccount", text(value)) ? text(value) : undefined),
    containers,
    initContainers: containers,
    resources,
    volumes: unlessEmpty(listOf(volume, ({ name, ...source }: { name: string }) => !isEmpty(source))),
    ...(withSecurity && podSecurity),
  };
}

function annotations(withSecurity: boolean): Mask {
  const known = fields({
    [MIRROR_ANNOTATION]: () => "",
    [VPA_ANNOTATION]: () => "",
    status: (value) => JSON.stringify(patroniStatusIn(value)),
  });
  return unlessEmpty((value) => {
    const kept = known(value) as Record<string, unknown>;
    if (withSecurity && isMapping(value))
      for (const key of Object.keys(value).sort())
        if (key.startsWith(APPARMOR_PREFIX)) kept[key] = text(value[key] ?? "");
    return kept;
  });
}

/** What an owner's template says of a new pod: its size, what it needs by name, and its security. */
export function templateMask(withSecurity: boolean): Mask {
  return unlessEmpty(
    fields({
      ...(withSecurity && { metadata: unlessEmpty(fields({ annotations: annotations(true) })) }),
      spec: unlessEmpty(fields(specFields(withSecurity))),
    }),
  );
}

const containerStatuses = listOf(
  fields({
    name: text,
    restartCount: whole,
    state: unlessEmpty(fields({ waiting: fields({ reason: text }) })),
    resources: unlessEmpty(fields({ requests: quantities })),
  }),
);
const podStatus = fields({
  phase: oneOf("Pending", "Running", "Succeeded", "Failed"),
  startTime: text,
  resize: text,
  conditions: conditions(["Ready", "PodResizePending", "PodResizeInProgress"], {
    lastTransitionTime: text,
  }),
  containerStatuses,
});

const mounts = listOf(fields({ name: text, mountPath: text, subPath: text, readOnly: flag }));
const hostPaths = listOf(fields({ hostPath: fields({ path: text }) }));

/** Of the mounts, only the names of those that can leave data on the host. */
function keepDataMounts(kept: Partial<PodSpec>, given: PodSpec): void {
  if (!kept.volumes?.some((one) => one.hostPath ?? one.persistentVolumeClaim)) return;
  hostPaths(given.volumes);
  for (const list of ["containers", "initContainers"] as const)
    for (const [index, container] of (kept[list] ?? []).entries()) {
      const all = mounts(given[list]?.[index]?.volumeMounts ?? []) as NonNullable<Container["volumeMounts"]>;
      const data = all.filter((mount) => mayHoldData(mount, given)).map(({ name }) => ({ name }));
      if (data.length > 0) Object.assign(container, { volumeMounts: data });
    }
}

function podWith(withSecurity: boolean, more?: Record<string, Mask>): Mask {
  const knownSpec = fields({ ...specFields(withSecurity, more), ...scheduling });
  // A field from a newer Kubernetes keeps its name, so that the plan can say that it does not know it.
  const spec: Mask = (value) => {
    const kept = knownSpec(value) as Record<string, unknown>;
    for (const name of unknownSpecFields(value as object)) kept[name] = {};
    keepDataMounts(kept as Partial<PodSpec>, value as PodSpec);
    return kept;
  };
  const metadata = {
    labels,
    annotations: annotations(withSecurity),
    ownerReferences: owners,
    creationTimestamp: text,
    deletionTimestamp: text,
    finalizers: texts,
  };
  return object({ spec, status: podStatus }, metadata, ["spec"]);
}

/** Of an image, only its last name and its tag: "kube-apiserver:v1.34.3". */
const image: Mask = (value) => text(value).replace(/@.*/, "").split("/").at(-1);
const controlPlanePod = podWith(false, { image, readinessProbe: present });

export function podMask(withSecurity: boolean): Mask {
  const ordinary = podWith(withSecurity);
  return (value) => {
    let pod = ordinary(value) as Pod;
    if (isMirror(pod) && pod.metadata.labels?.tier === "control-plane") pod = controlPlanePod(value) as Pod;
    if (pod.status && isReady(pod)) pod.status = statusOfReady(pod);
    return pod;
  };
}

/** Most pods are ready, so theirs is the status that must be small. */
function statusOfReady({ status = {} }: Pod): Pod["status"] {
  const { phase, startTime, resize, conditions = [], containerStatuses = [] } = status;
  if (resize || conditions.some(({ type }) => type.startsWith("PodResize"))) return status;
  const [{ lastTransitionTime } = {}] = conditions.filter(({ type }) => type === "Ready");
  const small = { phase, startTime, conditions: [{ type: "Ready", status: "True", lastTransitionTime }] };
  const restarted = containerStatuses.filter(({ restartCount }) => restartCount > 0);
  return restarted.length > 0 ? { ...small, containerStatuses: restarted } : small;
}
