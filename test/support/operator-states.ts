import type { Manifest } from "../sandbox/api.ts";
import type { Fixtures } from "./fixtures.ts";

/**
 * States of the operators' objects. `closed` is part of the reason why the built-in gate must be closed.
 * `pods` has what Patroni writes on each pod of a Zalando cluster. */
export type OperatorState = { object: Manifest; closed?: string; pods?: (Manifest | undefined)[] };

const ceph = (health: string, details: Record<string, string> = {}): Manifest => ({
  status: {
    ceph: {
      health,
      lastChecked: "2026-01-01T00:00:00Z",
      details: Object.fromEntries(
        Object.entries(details).map(([code, message]) => [code, { severity: health, message }]),
      ),
    },
  },
});
const ANY_OSD_FLAG = "1 OSDs or CRUSH {nodes, device-classes} have {NOUP,NODOWN,NOIN,NOOUT} flags set";
const volume = (state: string, robustness: string): Manifest => ({ status: { state, robustness } });
const postgres = (status: Manifest, annotations?: Manifest): Manifest => ({
  metadata: { annotations },
  spec: { instances: 3 },
  status: { phase: "Cluster in healthy state", currentPrimary: "db-1", targetPrimary: "db-1", ...status },
});
const patroni = (role: string, more: Manifest = {}): Manifest => ({
  conn_url: "postgres://10.0.0.1:5432/postgres",
  state: "running",
  role,
  version: "4.0.4",
  ...more,
});
const [PRIMARY, STREAMING] = [patroni("primary"), patroni("replica", { replication_state: "streaming" })];
const zalando = (pods: (Manifest | undefined)[], numberOfInstances = 2, state = "Running") => ({
  object: { spec: { numberOfInstances }, status: { PostgresClusterStatus: state } },
  pods,
});
const search = (health: string, availableNodes: number, counts: number[], phase = "Ready"): Manifest => ({
  spec: { nodeSets: counts.map((count) => ({ count })) },
  status: { health, phase, availableNodes },
});

/** By gate: the kind, and its states by name. */
export const OPERATOR_STATES = {
  longhorn: {
    kind: "Volume",
    states: {
      healthy: { object: volume("attached", "healthy") },
      detached: { object: volume("detached", "unknown") },
      degraded: { object: volume("attached", "degraded"), closed: 'status.robustness is "degraded"' },
      faulted: { object: volume("detached", "faulted"), closed: "faulted" },
      unreachable: { object: volume("attached", "unknown"), closed: "unknown" },
      attaching: { object: volume("attaching", "unknown") },
      detaching: { object: volume("detaching", "healthy") },
      creating: { object: volume("creating", "") },
      "just-made": { object: {} },
      "detaching-degraded": { object: volume("detaching", "degraded"), closed: "degraded" },
    },
  },
  "rook-ceph": {
    kind: "CephCluster",
    states: {
      ok: { object: ceph("HEALTH_OK") },
      harmless: { object: ceph("HEALTH_WARN", { PG_NOT_DEEP_SCRUBBED: "2 pgs", TOO_FEW_PGS: "few" }) },
      "old-keys": {
        object: ceph("HEALTH_WARN", {
          AUTH_INSECURE_CLIENT_KEY_TYPE: "4 clients",
          AUTH_INSECURE_KEYS_ALLOWED: "allowed",
          BLUESTORE_SLOW_OP_ALERT: "1 OSD(s)",
        }),
      },
      "of-a-later-ceph": { object: ceph("HEALTH_WARN", { NOT_YET_INVENTED: "new" }) },
      "muted-advice": { object: ceph("HEALTH_OK", { AUTH_INSECURE_KEYS_CREATABLE: "creatable" }) },
      "muted-degraded": { object: ceph("HEALTH_OK", { PG_DEGRADED: "6 pgs" }), closed: "PG_DEGRADED" },
      "rack-down": { object: ceph("HEALTH_WARN", { OSD_RACK_DOWN: "1 rack" }), closed: "OSD_RACK_DOWN" },
      "no-standby": {
        object: ceph("HEALTH_WARN", { MDS_INSUFFICIENT_STANDBY: "insufficient standby MDS daemons" }),
        closed: "MDS_INSUFFICIENT_STANDBY",
      },
      "no-room": { object: ceph("HEALTH_WARN", { PG_BACKFILL_FULL: "2 pgs" }), closed: "PG_BACKFILL_FULL" },
      "noout-on-a-host": { object: ceph("HEALTH_WARN", { OSD_FLAGS: ANY_OSD_FLAG }) },
      noout: { object: ceph("HEALTH_WARN", { OSDMAP_FLAGS: "noout,nodeep-scrub flag(s) set" }) },
      norecover: {
        object: ceph("HEALTH_WARN", { OSDMAP_FLAGS: "noout,norecover flag(s) set" }),
        closed: "OSDMAP_FLAGS",
      },
      degraded: {
        object: ceph("HEALTH_WARN", { TOO_FEW_PGS: "few", PG_DEGRADED: "6 pgs degraded" }),
        closed: "PG_DEGRADED",
      },
      unexplained: { object: ceph("HEALTH_WARN"), closed: 'status.ceph.health is "HEALTH_WARN"' },
      error: { object: ceph("HEALTH_ERR", { error: "timed out" }), closed: "HEALTH_ERR" },
      silent: { object: { status: { phase: "Ready" } }, closed: "status.ceph.health is not set" },
    },
  },
  "cloudnative-pg": {
    kind: "Cluster",
    states: {
      healthy: { object: postgres({ readyInstances: 3 }) },
      hibernated: { object: postgres({}, { "cnpg.io/hibernation": "on" }) },
      "none-ready": { object: postgres({}), closed: "status.readyInstances is not set" },
      "one-short": { object: postgres({ readyInstances: 2 }), closed: "status.readyInstances is 2" },
      switching: { object: postgres({ readyInstances: 3, targetPrimary: "db-2" }), closed: "db-2" },
      failing: { object: postgres({ readyInstances: 3, phase: "Failing over" }), closed: "Failing over" },
    },
  },
  zalando: {
    kind: "postgresql",
    states: {
      streaming: zalando([PRIMARY, STREAMING]),
      standby: zalando([patroni("standby_leader", { replication_state: "in archive recovery" }), STREAMING]),
      "old-patroni": zalando([
        patroni("master", { version: "3.0.2" }),
        patroni("replica", { version: "3.0.2" }),
      ]),
      stopped: zalando([], 0),
      "not-streaming": {
        ...zalando([PRIMARY, patroni("replica")]),
        closed: "not-streaming-1 is not streaming",
      },
      replaying: {
        ...zalando([PRIMARY, patroni("replica", { replication_state: "in archive recovery" })]),
        closed: "replaying-1 is not streaming",
      },
      copying: {
        ...zalando([PRIMARY, patroni("uninitialized", { state: "creating replica" })]),
        closed: "creating replica",
      },
      unreported: { ...zalando([PRIMARY, undefined]), closed: "unreported-1 has no status from Patroni" },
      leaderless: { ...zalando([STREAMING, STREAMING]), closed: "0 primaries" },
      "pod-short": { ...zalando([PRIMARY]), closed: "1 of its 2 pods" },
      updating: { ...zalando([PRIMARY, STREAMING], 2, "Updating"), closed: "Updating" },
    },
  },
  strimzi: {
    kind: "StrimziPodSet",
    states: {
      ready: { object: { status: { pods: 3, readyPods: 3, currentPods: 3 } } },
      empty: { object: { status: { pods: 0 } } },
      short: { object: { status: { pods: 3, readyPods: 2, currentPods: 3 } }, closed: "readyPods is 2" },
      rolling: { object: { status: { pods: 3, readyPods: 3, currentPods: 1 } }, closed: "currentPods is 1" },
    },
  },
  eck: {
    kind: "Elasticsearch",
    states: {
      green: { object: search("green", 5, [3, 2]) },
      "lone-yellow": { object: search("yellow", 1, [1]) },
      "lone-red": { object: search("red", 1, [1]), closed: "red" },
      yellow: { object: search("yellow", 3, [3]), closed: "yellow" },
      "last-of-three": { object: search("yellow", 1, [3]), closed: "availableNodes is 1" },
      short: { object: search("green", 4, [3, 2]), closed: "availableNodes is 4" },
      migrating: { object: search("green", 3, [3], "MigratingData"), closed: "MigratingData" },
    },
  },
} as const satisfies Record<string, { kind: string; states: Record<string, OperatorState> }>;

/** Creates an operator's object in this state. Its pods, if it has any, need a node. */
export async function createState(cluster: Fixtures, kind: string, name: string, state: OperatorState) {
  const labels = { application: "spilo", "cluster-name": name };
  await Promise.all(
    (state.pods ?? []).map((status, index) =>
      cluster.pod({
        name: `${name}-${index}`,
        labels,
        annotations: status && { status: JSON.stringify(status) },
      }),
    ),
  );
  return cluster.create({ ...state.object, kind, metadata: { ...state.object.metadata, name } });
}
