import type { Gate } from "../gates/gate.ts";

/** The operators' gates, in the form that users write theirs in. Each applies wherever its objects exist. */

// Only an attached volume knows how robust it is.
export const longhornGate: Gate = {
  name: "longhorn",
  resource: { api_version: "longhorn.io", kind: "Volume" },
  expr: `
    has(metadata.deletionTimestamp) ||
    status.?robustness.orValue('') == 'healthy' ||
    status.?robustness.orValue('') in ['unknown', ''] && status.?state.orValue('') != 'attached'`,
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
