import { groupOf, type Metadata } from "../kube/objects.ts";
import { conditions, object, owners } from "./common.ts";
import { fields, flag, listOf, mapOf, present, text, unlessEmpty, whole, type Mask } from "./mask.ts";

/** The fields to keep: a mask for a plain value, a mapping for an object, and a list of one for a list. */
type Outline = Mask | [Outline] | { [field: string]: Outline };
type Kept<O> = O extends (value: unknown) => infer Value
  ? Value
  : O extends [infer Item]
    ? Kept<Item>[]
    : { [Field in keyof O]?: Kept<O[Field]> };

function maskOf(outline: Outline): Mask {
  if (typeof outline === "function") return outline;
  if (Array.isArray(outline)) return listOf(maskOf(outline[0]));
  return fields(Object.fromEntries(Object.entries(outline).map(([field, one]) => [field, maskOf(one)])));
}

type Typed<T> = (value: unknown) => T;
type Condition = { type: string; status: string; reason?: string };
const number = whole as Typed<number>;
const boolean = flag as Typed<boolean>;
const conditionsOf = (...types: [string, ...string[]]): Typed<Condition[]> =>
  conditions(types) as Typed<Condition[]>;

interface CustomResource {
  project: string;
  group: string;
  kind: string;
  plural: string;
  /** The names of the objects that matter. */
  only?: string[];
  keep: Record<string, Outline>;
}

const longhorn = { project: "Longhorn", group: "longhorn.io" };
const rook = { project: "Rook", group: "ceph.rook.io" };
const kubeVirt = { project: "KubeVirt", group: "kubevirt.io" };
const cephPool = { failureDomain: text, replicated: { size: number } };

const table = {
  LonghornVolume: {
    ...longhorn,
    kind: "Volume",
    plural: "volumes",
    keep: {
      spec: {
        numberOfReplicas: number,
        nodeID: text,
        dataLocality: text,
        dataLayout: { type: text, parityChunks: number },
      },
      status: {
        state: text,
        robustness: text,
        currentNodeID: text,
        kubernetesStatus: { namespace: text, pvName: text, pvcName: text },
      },
    },
  },
  LonghornReplica: {
    ...longhorn,
    kind: "Replica",
    plural: "replicas",
    keep: {
      spec: { volumeName: text, nodeID: text, healthyAt: text, failedAt: text },
      status: { currentState: text },
    },
  },
  LonghornSetting: {
    ...longhorn,
    kind: "Setting",
    plural: "settings",
    only: ["node-drain-policy", "detach-manually-attached-volumes-when-cordoned"],
    keep: { value: text },
  },
  CloudNativePGCluster: {
    project: "CloudNativePG",
    group: "postgresql.cnpg.io",
    kind: "Cluster",
    plural: "clusters",
    keep: {
      spec: {
        instances: number,
        enablePDB: boolean,
        nodeMaintenanceWindow: { inProgress: boolean, reusePVC: boolean },
      },
      status: {
        phase: text,
        instances: number,
        readyInstances: number,
        currentPrimary: text,
        targetPrimary: text,
      },
    },
  },
  ZalandoCluster: {
    project: "Zalando's Postgres operator",
    group: "acid.zalan.do",
    kind: "postgresql",
    plural: "postgresqls",
    keep: {
      spec: { numberOfInstances: number, maintenanceWindows: [text] },
      status: { PostgresClusterStatus: text },
    },
  },
  CephCluster: {
    ...rook,
    kind: "CephCluster",
    plural: "cephclusters",
    keep: {
      spec: { disruptionManagement: { managePodBudgets: boolean }, external: { enable: boolean } },
      status: {
        phase: text,
        ceph: {
          health: text,
          lastChecked: text,
          details: mapOf(fields({ severity: text, message: text })) as Typed<
            Record<string, { severity?: string; message?: string }>
          >,
        },
      },
    },
  },
  CephBlockPool: { ...rook, kind: "CephBlockPool", plural: "cephblockpools", keep: { spec: cephPool } },
  CephFilesystem: {
    ...rook,
    kind: "CephFilesystem",
    plural: "cephfilesystems",
    keep: { spec: { metadataPool: cephPool, dataPools: [cephPool] } },
  },
  CephObjectStore: {
    ...rook,
    kind: "CephObjectStore",
    plural: "cephobjectstores",
    keep: { spec: { metadataPool: cephPool, dataPool: cephPool } },
  },
  StrimziPodSet: {
    project: "Strimzi",
    group: "core.strimzi.io",
    kind: "StrimziPodSet",
    plural: "strimzipodsets",
    keep: { status: { pods: number, readyPods: number, currentPods: number } },
  },
  Elasticsearch: {
    project: "ECK",
    group: "elasticsearch.k8s.elastic.co",
    kind: "Elasticsearch",
    plural: "elasticsearches",
    keep: {
      spec: { nodeSets: [{ name: text, count: number }], podDisruptionBudget: present },
      status: { health: text, phase: text, availableNodes: number },
    },
  },
  VirtualMachineInstance: {
    ...kubeVirt,
    kind: "VirtualMachineInstance",
    plural: "virtualmachineinstances",
    keep: {
      spec: {
        evictionStrategy: text,
        volumes: [{ emptyDisk: present, containerDisk: present, ephemeral: present }],
      },
      status: {
        phase: text,
        nodeName: text,
        evacuationNodeName: text,
        migrationState: { completed: boolean, failed: boolean },
        conditions: conditionsOf("LiveMigratable"),
      },
    },
  },
  KubeVirt: {
    ...kubeVirt,
    kind: "KubeVirt",
    plural: "kubevirts",
    keep: { spec: { configuration: { evictionStrategy: text } } },
  },
} satisfies Record<string, CustomResource>;

export type CustomKind = keyof typeof table;
export type CustomObject<K extends CustomKind> = Kept<(typeof table)[K]["keep"]> & {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
};
export type CustomByKind = { [K in CustomKind]?: CustomObject<K>[] };

/** The operators' own kinds that a plan reads, where they are installed. */
export const customResources: Record<CustomKind, CustomResource> = table;
export const customKinds = Object.keys(table) as CustomKind[];

export function customKindOf(apiVersion: string, kind: string): CustomKind | undefined {
  return customKinds.find((one) => table[one].kind === kind && table[one].group === groupOf(apiVersion));
}

/** As kubectl names it: "volumes.longhorn.io". */
export function customTitle(kind: CustomKind): string {
  return `${table[kind].plural}.${table[kind].group}`;
}

/** Completes "…, so ". */
export function customLoss(kind: CustomKind): string {
  return `${table[kind].project} was judged from its pods and budgets alone`;
}

const metadata = {
  annotations: unlessEmpty(fields({ "cnpg.io/hibernation": text })),
  ownerReferences: owners,
  deletionTimestamp: text,
};
const masks = new Map(
  customKinds.map((kind) => {
    const own = Object.entries(customResources[kind].keep).map(
      ([field, one]) => [field, maskOf(one)] as const,
    );
    return [kind, object({ apiVersion: text, kind: text, ...Object.fromEntries(own) }, metadata)];
  }),
);

export function shrinkCustom<K extends CustomKind>(kind: K, given: unknown): CustomObject<K> {
  const kept = masks.get(kind)!(given) as CustomObject<K>;
  kept.metadata.namespace ??= "default";
  return kept;
}
