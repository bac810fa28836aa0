import type { Finding } from "../findings/finding.ts";
import type { ObjectRef } from "../kube/objects.ts";

/** What `slipway history` lists of a roll. */
export interface RollSummary {
  id: string;
  name?: string;
  state: "running" | "paused" | "failed" | "finished" | "aborted";
  target?: string;
  tags?: string;
  runner?: string;
  started_at: string;
  ended_at?: string;
  /** Why the latest run stopped before the end. */
  stopped?: string;
  /** Where a recipe saved etcd, as "node:path". */
  etcd_snapshot?: string;
  nodes_total: number;
  nodes_done: number;
}

/** Each phase of a node runs from one of these moments to the next. */
export const moments = ["cordoned", "drained", "upgrading", "upgraded", "verified", "done"] as const;
export type Moment = (typeof moments)[number];

export interface Evictions extends ObjectRef {
  pods: number;
  /** How long one took from its eviction until it had gone. */
  stop_seconds?: number;
}

/** What a roll did to one node. */
export interface NodeStory {
  name: string;
  /** From 1. */
  wave: number;
  control_plane?: boolean;
  outcome: "done" | "failed" | "skipped" | "unfinished" | "pending" | "gone";
  /** `resumed` is when a later run took up the wait for its workloads. */
  times: Partial<Record<Moment | "resumed", string>>;
  version_before?: string;
  version_after?: string;
  /** How many pods, and then how many of each workload. */
  evicted: number;
  evictions: Evictions[];
  /** Those of `evictions` that are from attempts after which the node was put back. */
  earlier_evictions?: Evictions[];
  surges: ObjectRef[];
  findings: Pick<Finding, "code" | "severity" | "object" | "message">[];
  failure?: { task: string; error: string };
}

/** What a roll did, as the history keeps it. */
export interface Story {
  /** The first run's forecast for the whole, and for each wave that of the run that came to it. */
  predicted?: { seconds: number; waves: (number | null)[] };
  /** The workloads that a plan said would have no ready pod for a time. Absent where no plan was kept. */
  predicted_downtime?: ObjectRef[];
  /** The Services that a plan said would go dark. Absent where it could not read them. */
  predicted_dark?: ObjectRef[];
  nodes: NodeStory[];
  /** Over all nodes, most pods first. */
  evictions: Evictions[];
  /** What did not fit in a ConfigMap. */
  left_out?: string[];
}
