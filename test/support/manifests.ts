import type { Manifest } from "../sandbox/api.ts";
import { BEHAVIOUR_ANNOTATION, type Behaviour } from "../sandbox/kubelet/behaviour.ts";

export interface PodOptions extends Behaviour {
  name?: string;
  namespace?: string;
  /** A pod is bound to this node. A workload's pods prefer it, and go elsewhere when it is cordoned. */
  on?: string | string[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  requests?: Record<string, string>;
  /** Names of claims to mount. */
  claims?: string[];
  volumes?: Manifest[];
  /** Merged over the pod's spec. */
  podSpec?: Manifest;
  /** By default the fixture returns once its pods have reached their `state`. */
  wait?: boolean;
}

export interface WorkloadOptions extends PodOptions {
  replicas?: number;
  /** Merged over the workload's spec. */
  spec?: Manifest;
}

export interface VolumeOptions {
  name?: string;
  type?: "csi" | "nfs" | "hostPath";
  policy?: "Retain" | "Recycle" | "Delete";
  accessModes?: string[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** Merged over the volume's spec. */
  spec?: Manifest;
}

export const CSI_DRIVER = "csi.sandbox.test";
export const STORAGE = { storage: "1Gi" };

export const behaviourAnnotation = (behaviour: Behaviour): Record<string, string> => ({
  [BEHAVIOUR_ANNOTATION]: JSON.stringify(behaviour),
});

export function podTemplate(options: PodOptions, nodeSelector: Record<string, string> | undefined): Manifest {
  const {
    startMs,
    stopMs,
    neverStops,
    state,
    finishes,
    deadlineMs,
    runs,
    hasIp,
    labels,
    finalizers,
    podSpec,
  } = options;
  const behaviour = behaviourAnnotation({
    startMs,
    stopMs,
    neverStops,
    state,
    finishes,
    deadlineMs,
    runs,
    hasIp,
  });
  const claims = (options.claims ?? []).map((claimName, index) => ({
    name: `claim${index}`,
    persistentVolumeClaim: { claimName },
  }));
  const volumes = [...claims, ...(options.volumes ?? [])];
  const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/mnt/${name}` }));
  return {
    metadata: { labels, finalizers, annotations: { ...behaviour, ...options.annotations } },
    spec: {
      containers: [
        {
          name: "app",
          image: "registry.example/app:1",
          resources: { requests: options.requests },
          volumeMounts,
        },
      ],
      volumes,
      ...(finishes && { restartPolicy: "Never" }),
      ...podSpec,
      nodeSelector: { ...nodeSelector, ...podSpec?.nodeSelector },
    },
  };
}

export function preferring(nodes: string | string[], affinity: Manifest = {}): Manifest {
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: [nodes].flat() }];
  const preferredDuringSchedulingIgnoredDuringExecution = [{ weight: 100, preference: { matchExpressions } }];
  return {
    ...affinity,
    nodeAffinity: { ...affinity.nodeAffinity, preferredDuringSchedulingIgnoredDuringExecution },
  };
}

export function persistentVolume(name: string, options: VolumeOptions): Manifest {
  const { policy = "Retain", type = policy === "Recycle" ? "nfs" : "csi", labels, annotations } = options;
  const sources = {
    csi: { driver: CSI_DRIVER, volumeHandle: `handle-${name}` },
    nfs: { server: "127.0.0.1", path: `/exports/${name}` },
    hostPath: { path: `/srv/sandbox/${name}` },
  };
  return {
    kind: "PersistentVolume",
    metadata: { name, labels, annotations },
    spec: {
      capacity: STORAGE,
      accessModes: options.accessModes ?? ["ReadWriteOnce"],
      persistentVolumeReclaimPolicy: policy,
      // A class of its own keeps other tests' claims off it.
      storageClassName: name,
      [type]: sources[type],
      ...options.spec,
    },
  };
}
