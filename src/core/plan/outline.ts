import type { Finding } from "../findings/finding.ts";
import type { Settings } from "../findings/settings.ts";
import type { GateState } from "../gates/gate.ts";
import type { Impact } from "./impact.ts";

export interface PlannedNode {
  name: string;
  zone?: string;
  /** The selector of its pool. */
  pool?: string;
  control_plane: boolean;
  kubelet_version?: string;
  /** The pods that it runs today. */
  pods: number;
}

/** How long a roll will take. */
export interface Estimate {
  seconds: number;
  /** The seconds of each wave. */
  waves: number[];
  /** What it rests on and what it leaves out, in sentences. */
  basis: string;
}

/** Why a wave has fewer nodes than `max_unavailable`. */
export interface Narrowed {
  /** From 1. */
  wave: number;
  reason: string;
}

/** A plan as its result has it. */
export interface PlanOutline extends Partial<Impact> {
  feasible: boolean;
  waves: string[][];
  canary?: string;
  max_unavailable: number;
  estimate?: Estimate;
  narrowed?: Narrowed[];
  gates?: GateState[];
  up_to_date: string[];
  nodes: PlannedNode[];
  target_version?: string;
  server_version?: string;
  taken_at?: string;
  read_from: string;
  /** The kubeconfig context. */
  context?: string;
  assumes: string[];
  /** What would pass a plan that is not feasible. */
  settings?: Settings;
}

export interface WaveOutline {
  /** From 1. */
  number: number;
  role?: "control plane" | "canary";
  zone?: string;
  pool?: string;
  seconds?: number;
  /** Why it has fewer nodes than were asked for. */
  narrowed?: string;
  /** Its nodes that may wait for a Job. */
  mayWait: string[];
  nodes: (PlannedNode & { errors: number; warnings: number })[];
}

/** The waves for people to read. */
export function outlineWaves(plan: PlanOutline, findings: Finding[]): WaveOutline[] {
  const { waves, nodes, estimate, narrowed = [], jobs = [] } = plan;
  const waiting = new Set(jobs.flatMap(({ node, waits }) => (waits ? node : [])));
  const reasons = new Map(narrowed.map(({ wave, reason }) => [wave, reason]));
  const byName = new Map(nodes.map((node) => [node.name, { ...node, errors: 0, warnings: 0 }]));
  for (const { node = "", severity } of findings) {
    const counts = byName.get(node);
    if (counts && severity !== "info") counts[`${severity}s`]++;
  }
  const members = waves.map((wave) => wave.flatMap((name) => byName.get(name) ?? []));
  return members.map((wave, index) => ({
    number: index + 1,
    role: wave[0]?.control_plane ? "control plane" : wave[0]?.name === plan.canary ? "canary" : undefined,
    zone: wave[0]?.zone,
    pool: wave[0]?.pool,
    seconds: estimate?.waves[index],
    narrowed: reasons.get(index + 1),
    mayWait: wave.map(({ name }) => name).filter((name) => waiting.has(name)),
    nodes: wave,
  }));
}
