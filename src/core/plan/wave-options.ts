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
  /** The worker to take first. */
  canary?: string;
  /** Whether the roll steers evicted pods to upgraded nodes. True by default. */
  preferUpgraded?: boolean;
  /** A node's own `max_unavailable`: no wave that holds the node is wider. */
  limits?: Record<string, number>;
  /** Seconds that the roll waits after each wave. */
  soak?: number;
  timings?: Timings;
}
