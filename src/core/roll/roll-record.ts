import { pathOf, type Objects } from "../kube/objects.ts";
import { readRecordIfWhole, writeRecord } from "../kube/records.ts";
import type { NodeRecord } from "./node-record.ts";

const KEY = "roll";

export interface Stop {
  cause: "failed" | "paused" | "window";
  at: string;
  msg: string;
}

/** A roll, as its ConfigMap keeps it. How far each node has got is on the node. */
export interface RollRecord {
  id: string;
  state: "running" | "finished" | "aborted";
  target?: string;
  startedAt: string;
  endedAt?: string;
  /** Every node of the roll, those of earlier runs first. */
  waves: string[][];
  maxUnavailable: number;
  /** What was already wrong when it began: volume UIDs, and node names. */
  brokenVolumes: string[];
  unreadyNodes: string[];
  /** The first release stored none of the fields from here on. */
  cordonedNodes?: string[];
  name?: string;
  /** The names of its task files, without their folders. */
  tasks?: string[];
  /** The --tags and --skip-tags that narrow those tasks, as they are typed. */
  tags?: string;
  /** The latest run, as "user@host (run id)". */
  runner?: string;
  /** The index in `waves` at which that run's own begin. */
  firstWave?: number;
  /** The nodes whose own max_unavailable is below the roll's. */
  limits?: Record<string, number>;
  /** Why that run ended with the roll unfinished. */
  stop?: Stop;
  /** Set by slipway pause, and cleared by slipway resume. */
  pause?: { by: string; at: string };
  /** Nodes given up by slipway skip. */
  skipped?: string[];
  /** Nodes that the latest run found blocked and passed over. The next tries them again. */
  blocked?: string[];
  /** Nodes that left the cluster, which a run accepted. */
  gone?: string[];
  /** The forecast for the whole roll when it last gained nodes, and the latest run's for its own waves, in seconds. */
  predicted?: { seconds: number; waves: number[] };
  estimate?: { seconds: number; waves: number[] };
  /** Where a recipe saved etcd, as "node:path". */
  etcdSnapshot?: string;
  /** What happens once in a roll, and has happened. */
  past?: ("pause_after_canary" | "pause_after_control_plane" | "after_control_plane")[];
  /** What could not be worked out again if a node's record were lost, by its name. A node that is done stays so if it is deleted. */
  copies?: Record<
    string,
    { uid: string } & Pick<NodeRecord, "phase" | "ownsCordon" | "ownsExclusion" | "restore">
  >;
}

/** A damaged record is none. `rollState` makes up for it. */
export function rollRecordOf(map: Objects["ConfigMap"] | undefined): RollRecord | undefined {
  return readRecordIfWhole<RollRecord>(
    map?.data?.[KEY],
    `the ConfigMap ${map && pathOf(map.metadata)}`,
    ({ id, state, waves, brokenVolumes, unreadyNodes }) =>
      typeof id === "string" &&
      typeof state === "string" &&
      [waves, brokenVolumes, unreadyNodes].every(Array.isArray) &&
      waves!.every(Array.isArray),
  );
}

export function rollData(record: RollRecord): { data: Record<string, string> } {
  return { data: { [KEY]: writeRecord(record) } };
}
