/** Why a node may not join these others in a wave, if it may not. A node is its index in the fleet. */
export type Objection = (node: number, wave: ReadonlySet<number>) => string | undefined;

/** What decides the order and the width of waves, before any is simulated. */
export interface WaveRules {
  maxUnavailable: number;
  canary?: number;
  /** Whether the nodes still to do have the steering taint. */
  steers: boolean;
  /** Nodes to take before the others of their kind, and after them. */
  early: ReadonlySet<number>;
  late: ReadonlySet<number>;
  objections: Objection[];
}
