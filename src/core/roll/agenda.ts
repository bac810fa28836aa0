import { isControlPlane } from "../kube/node-roles.ts";
import { nameOf, type Node } from "../kube/objects.ts";
import type { Pool } from "../plan/pools.ts";
import type { WaveOptions } from "../plan/wave-options.ts";
import { nodeRecordOf } from "./node-record.ts";
import { nodesOut } from "./outage.ts";
import type { RollRecord } from "./roll-record.ts";
import { isUpgradedBy, type OpenState } from "./state.ts";

/** The order of a roll's waves, and how long they take. */

const RECENT_NODES = 5;

/** Seconds that a node's wave will take: its forecast, or what this roll's latest waves took if that is more. */
export function expectedSeconds({ roll, all, nodes }: OpenState, next: string): number {
  const spans = all
    .filter((node) => isUpgradedBy(roll, node))
    .map((node) => nodeRecordOf(node)?.log?.times ?? {})
    .map(({ cordoned = "", done = "" }) => ({ end: done, ms: Date.parse(done) - Date.parse(cordoned) }))
    .filter(({ ms }) => ms > 0)
    .sort((a, b) => b.end.localeCompare(a.end))
    .slice(0, RECENT_NODES)
    .sort((a, b) => a.ms - b.ms);
  const measured = (spans[Math.floor(spans.length / 2)]?.ms ?? 0) / 1000;
  const index = (nodes.get(next)?.wave ?? 0) - 1 - (roll.firstWave ?? 0);
  return Math.max(measured, roll.estimate?.waves[index] ?? 0);
}

/** The control-plane node on which this roll's tasks began first, or else will. */
export function firstControlPlane({ roll, all, nodes }: OpenState): string | undefined {
  const began = (node: Node): string | undefined => {
    const record = nodeRecordOf(node);
    return record?.roll === roll.id && record.phase !== "cordoned"
      ? (record.log?.times.upgrading ?? "")
      : undefined;
  };
  const waveOf = (node: Node): number => nodes.get(nameOf(node))?.wave ?? 0;
  const candidates = all
    .filter(isControlPlane)
    .filter((node) => began(node) !== undefined || waveOf(node) > (roll.firstWave ?? 0))
    .sort((a, b) => (began(a) ?? "9").localeCompare(began(b) ?? "9") || waveOf(a) - waveOf(b));
  return candidates[0] && nameOf(candidates[0]);
}

/** The roll's waves with this one before those of the nodes `ahead`. A later play's batches may not be the plan's. */
export function withWaveNext(waves: string[][], wave: string[], ahead: string[]): string[][] {
  if (waves.some((planned) => wave.every((name) => planned.includes(name)))) return waves;
  const [later, taken] = [new Set(ahead), new Set(wave)];
  const part = (isLater: boolean): string[][] =>
    waves
      .map((names) => names.filter((name) => !taken.has(name) && later.has(name) === isLater))
      .filter((names) => names.length > 0);
  return [...part(false), wave, ...part(true)];
}

/** Each node's own limit. A percentage is of all the roll's nodes, done or not. */
export function limitsOf(pools: Pool[]): Pick<RollRecord, "maxUnavailable" | "limits"> {
  const own = pools.flatMap(({ nodes, maxUnavailable }) =>
    nodes.map((name) => [name, maxUnavailable] as const),
  );
  const maxUnavailable = own.reduce((most, [, limit]) => Math.max(most, limit), 1);
  const lower = own.filter(([, limit]) => limit < maxUnavailable);
  return { maxUnavailable, limits: lower.length > 0 ? Object.fromEntries(lower) : undefined };
}

type Asked = { pools: Pool[]; inProgress: string[]; canary?: string; accept?: readonly string[] };

/** What a roll's past means for its plan: nodes that stay out narrow the waves, and one canary is enough. */
export function termsOfRest(state: OpenState, { pools, inProgress, canary, accept }: Asked): WaveOptions {
  const out = nodesOut(state, accept).filter(({ object }) => !inProgress.includes(object.name)).length;
  const hasHadCanary = state.all.some((node) => !isControlPlane(node) && isUpgradedBy(state.roll, node));
  return {
    pools: pools.map((pool) => ({ ...pool, maxUnavailable: Math.max(1, pool.maxUnavailable - out) })),
    canary: canary ?? (hasHadCanary ? false : undefined),
  };
}
