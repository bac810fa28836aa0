import type { Manifest } from "../test/sandbox/api.ts";

const HOST = "kubernetes.io/hostname";
const ZONE = "topology.kubernetes.io/zone";
const PODS_PER_NODE = 30;
const ZONES = 3;
const REPLICAS = [1, 2, 3, 3, 5, 6, 9, 20];

const owner = (kind: string, name: string): Manifest[] => [
  { apiVersion: "apps/v1", kind, name, uid: `uid-${name}`, controller: true },
];
const nodeName = (index: number): string => `node-${index}`;

/** A pod with the bulk that a real one has. */
function podOf(metadata: Manifest, node: number, cpu: number, spec: Manifest = {}): Manifest {
  const since = "2025-01-01T00:00:00Z";
  const tolerations = ["not-ready", "unreachable"].map((key) => ({
    key: `node.kubernetes.io/${key}`,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: 300,
  }));
  const image = "registry.example/team/app:1.2.3";
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      creationTimestamp: since,
      uid: `uid-${metadata.name}`,
      resourceVersion: "123456",
      ...metadata,
    },
    spec: {
      nodeName: nodeName(node),
      containers: [
        {
          name: "app",
          image,
          env: Array.from({ length: 8 }, (_, index) => ({
            name: `SETTING_${index}`,
            value: `value-${index}`,
          })),
          resources: {
            requests: { cpu: `${cpu}m`, memory: `${2 * cpu}Mi` },
            limits: { memory: `${4 * cpu}Mi` },
          },
          volumeMounts: [
            { name: "kube-api-access", mountPath: "/var/run/secrets/kubernetes.io/serviceaccount" },
          ],
        },
      ],
      schedulerName: "default-scheduler",
      terminationGracePeriodSeconds: 30,
      priority: 0,
      tolerations,
      ...spec,
    },
    status: {
      phase: "Running",
      startTime: since,
      conditions: [
        "PodReadyToStartContainers",
        "Initialized",
        "Ready",
        "ContainersReady",
        "PodScheduled",
      ].map((type) => ({ type, status: "True", lastProbeTime: null, lastTransitionTime: since })),
      containerStatuses: [
        {
          name: "app",
          image,
          imageID: `${image}@sha256:${"0".repeat(64)}`,
          ready: true,
          restartCount: 0,
          state: { running: { startedAt: since } },
        },
      ],
    },
  };
}

/**
 * A cluster's objects: 30 pods a node, two of them from DaemonSets. Of eleven workloads, one is a StatefulSet on
 * zonal volumes, one has anti-affinity and one a hard spread. Each with several replicas has a budget.
 * The pods on a node ask for about 9 CPUs.
 */
export function* clusterOf(nodes: number, cpus: number): Generator<Manifest> {
  for (let index = 0; index < nodes; index++) {
    const name = nodeName(index);
    yield {
      apiVersion: "v1",
      kind: "Node",
      metadata: { name, uid: `uid-${name}`, labels: { [HOST]: name, [ZONE]: `zone-${index % ZONES}` } },
      spec: {},
      status: {
        allocatable: { cpu: String(cpus), memory: "64Gi", pods: "110" },
        conditions: [{ type: "Ready", status: "True" }],
        nodeInfo: { kubeletVersion: "v1.33.4" },
      },
    };
    for (const agent of ["network", "logs"]) {
      const metadata = {
        name: `${agent}-${index}`,
        namespace: "kube-system",
        labels: { app: agent },
        ownerReferences: owner("DaemonSet", agent),
      };
      if (index === 0)
        yield {
          apiVersion: "apps/v1",
          kind: "DaemonSet",
          metadata: { name: agent, namespace: "kube-system" },
        };
      const nodeSelectorTerms = [{ matchFields: [{ key: "metadata.name", operator: "In", values: [name] }] }];
      yield podOf(metadata, index, 100, {
        affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
      });
    }
  }
  const total = nodes * (PODS_PER_NODE - 2);
  for (let [made, index] = [0, 0]; made < total; index++) {
    const replicas = Math.min(REPLICAS[index % REPLICAS.length]!, total - made);
    yield* workloadOf(
      index,
      Array.from({ length: replicas }, () => made++ % nodes),
    );
  }
}

function* workloadOf(index: number, homes: number[]): Generator<Manifest> {
  const [name, namespace] = [`app-${index}`, `team-${index % 200}`];
  const [replicas, cpu] = [homes.length, 100 + 50 * (index % 9)];
  const labelSelector = { matchLabels: { app: name } };
  const isStateful = index % 11 === 0;
  const status = { replicas, updatedReplicas: replicas };
  yield {
    apiVersion: "apps/v1",
    kind: isStateful ? "StatefulSet" : "Deployment",
    metadata: { name, namespace },
    spec: { replicas },
    status,
  };
  if (replicas > 1) {
    const spec = { selector: labelSelector, maxUnavailable: 1 };
    yield { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: { name, namespace }, spec };
  }
  const rules = [
    undefined,
    {
      affinity: {
        podAntiAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey: HOST }],
        },
      },
    },
    {
      topologySpreadConstraints: [
        { labelSelector, topologyKey: ZONE, maxSkew: 2, whenUnsatisfiable: "DoNotSchedule" },
      ],
    },
  ][index % 11];

  for (const [ordinal, home] of homes.entries()) {
    if (!isStateful) {
      const labels = { app: name, "pod-template-hash": "7d9f8" };
      const ownerReferences = owner("ReplicaSet", `${name}-7d9f8`);
      yield podOf({ name: `${name}-7d9f8-${ordinal}`, namespace, labels, ownerReferences }, home, cpu, rules);
      continue;
    }
    const own = `${name}-${ordinal}`;
    const nodeSelectorTerms = [
      { matchExpressions: [{ key: ZONE, operator: "In", values: [`zone-${home % ZONES}`] }] },
    ];
    yield {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: own },
      spec: { nodeAffinity: { required: { nodeSelectorTerms } } },
    };
    yield {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name: own, namespace },
      spec: { accessModes: ["ReadWriteOnce"], volumeName: own },
    };
    const labels = { app: name, "statefulset.kubernetes.io/pod-name": own };
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: own } }];
    yield podOf({ name: own, namespace, labels, ownerReferences: owner("StatefulSet", name) }, home, cpu, {
      volumes,
    });
  }
}
