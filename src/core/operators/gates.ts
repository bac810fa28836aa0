import type { Gate } from "../gates/gate.ts";

/** The operators' gates, in the form that users write theirs in. Each applies wherever its objects exist. */

/** Warnings that put no data at risk. Ceph has no such list: it is our reading of its health checks. */
const HARMLESS_IN_CEPH = [
  "AUTH_INSECURE_GLOBAL_ID_RECLAIM",
  "AUTH_INSECURE_GLOBAL_ID_RECLAIM_ALLOWED",
  "DAEMON_OLD_VERSION",
  "LARGE_OMAP_OBJECTS",
  "MANY_OBJECTS_PER_PG",
  "PG_NOT_DEEP_SCRUBBED",
  "PG_NOT_SCRUBBED",
  "POOL_APP_NOT_ENABLED",
  "POOL_TOO_FEW_PGS",
  "POOL_TOO_MANY_PGS",
  "RECENT_CRASH",
  "TOO_FEW_PGS",
];

// Rook sets noout on a drained host. Ceph's summary of OSD_FLAGS then lists all four flags, whichever is set.
export const rookCephGate: Gate = {
  name: "rook-ceph",
  resource: { api_version: "ceph.rook.io", kind: "CephCluster" },
  expr: `
    status.ceph.health == 'HEALTH_OK' ||
    status.ceph.health == 'HEALTH_WARN' && size(status.ceph.details) > 0 && status.ceph.details.all(code,
      code in ${JSON.stringify(HARMLESS_IN_CEPH)} ||
      code == 'OSD_FLAGS' && status.ceph.details[code].message.contains('{NOUP,NODOWN,NOIN,NOOUT}') ||
      code in ['OSD_FLAGS', 'OSDMAP_FLAGS'] &&
        status.ceph.details[code].message.matches('noout|scrub') &&
        !status.ceph.details[code].message.matches(
          'pause|full|noup|nodown|noin|nobackfill|norecover|norebalance|notieragent'))`,
  checked_at: "status.ceph.lastChecked",
};

export const longhornGate: Gate = {
  name: "longhorn",
  resource: { api_version: "longhorn.io", kind: "Volume" },
  expr: `
    has(metadata.deletionTimestamp) ||
    status.state == 'attached' && status.robustness == 'healthy' ||
    status.state == 'detached' && status.robustness in ['unknown', 'healthy']`,
};

export const cloudNativePgGate: Gate = {
  name: "cloudnative-pg",
  resource: { api_version: "postgresql.cnpg.io", kind: "Cluster" },
  expr: `
    has(metadata.deletionTimestamp) ||
    metadata.?annotations[?'cnpg.io/hibernation'].orValue('') == 'on' ||
    status.phase == 'Cluster in healthy state' &&
      status.readyInstances == spec.instances &&
      status.currentPrimary == status.targetPrimary`,
};

export const strimziGate: Gate = {
  name: "strimzi",
  resource: { api_version: "core.strimzi.io", kind: "StrimziPodSet" },
  expr: `
    has(metadata.deletionTimestamp) ||
    status.?readyPods.orValue(0) == status.pods && status.?currentPods.orValue(0) == status.pods`,
};

// A lone node has nowhere to put its replicas, and so stays yellow.
export const eckGate: Gate = {
  name: "eck",
  resource: { api_version: "elasticsearch.k8s.elastic.co", kind: "Elasticsearch" },
  expr: `
    has(metadata.deletionTimestamp) ||
    status.phase == 'Ready' &&
      status.availableNodes == spec.nodeSets.map(nodes, nodes.?count.orValue(0)).sum() &&
      (status.health == 'green' || status.health == 'yellow' && status.availableNodes == 1)`,
};
