import type { Pool } from "./pools.ts";

/** What the records of earlier rolls measured, in seconds. */
export interface Timings {
  /** How many rolls were measured. */
  rolls: number;
  /** By node: from the start of the user's tasks until the node was verified. */
  nodeSeconds: Record<string, number>;
  /** What the role's own steps cost a wave before its nodes' tasks, and after them with the gates and any soak. */
  waveSeconds?: number;
  settleSeconds?: number;
  /** What a roll spent before its first wave and after its last. */
  runSeconds?: number;
  /** By workload, such as "Deployment shop/api": from a pod's eviction until it had gone. */
  stopSeconds?: Record<string, number>;
}

/** What bears on the order, the width and the time of a roll's waves. */
export interface WaveOptions {
  /** From `poolsOf`. Each node of the roll is in one. */
  pools: readonly Pool[];
  /**
   * The nodes of each play, in the inventory's order. A wave never mixes plays, and control-plane nodes go
   * in this order, except that one whose etcd member is down goes first. Nodes that no play has go last.
   */
  plays?: readonly (readonly string[])[];
  /** The worker to take first, or false for a roll that has had its canary. */
  canary?: string | false;
  /** Whether the roll steers evicted pods to upgraded nodes. True by default. */
  preferUpgraded?: boolean;
  /** From `balancerWait`. */
  balancerWait?: number;
  timings?: Timings;
}
