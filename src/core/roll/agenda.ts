import { kubeletVersionOf, type Node } from "../kube/objects.ts";
import { isAtVersion } from "../kube/version.ts";
import { isOut, nodeRecordOf, phaseIn } from "./node-record.ts";
import type { RollRecord } from "./roll-record.ts";

/** What is left of a roll. */

/** Whether nothing is left to do on a node. Its version alone never clears one that a roll has begun on. */
export function isDone(node: Node, roll: string | undefined, target: string | undefined): boolean {
  const phase = phaseIn(roll, node);
  if (phase) return phase === "done";
  return !isOut(node) && target !== undefined && isAtVersion(kubeletVersionOf(node), target);
}

/** The nodes that the roll goes past: skipped, blocked, or gone from the cluster. */
export function passedOver({ skipped = [], blocked = [], gone = [] }: RollRecord): Set<string> {
  return new Set([...skipped, ...blocked, ...gone]);
}

/** The nodes of the latest run's waves that it has yet to finish. */
export function leftToRun(roll: RollRecord, nodes: Node[]): string[] {
  const done = new Set(
    nodes.filter((node) => phaseIn(roll.id, node) === "done").map(({ metadata }) => metadata.name),
  );
  const past = passedOver(roll);
  const own = roll.waves.slice(roll.firstWave ?? roll.waves.length).flat();
  return own.filter((name) => !done.has(name) && !past.has(name));
}

/** From 1; 0 for a node that is in no wave. */
export function waveOf({ waves }: RollRecord, node: string | undefined): number {
  return waves.findIndex((wave) => wave.includes(node ?? "")) + 1;
}

const RECENT_NODES = 5;

/** Seconds that a node's wave will take: its forecast, or what this roll's latest waves took if that is more. */
export function expectedSeconds(roll: RollRecord, nodes: Node[], next: string | undefined): number {
  const spans = nodes
    .filter((node) => phaseIn(roll.id, node) === "done")
    .map((node) => nodeRecordOf(node)?.log?.times ?? {})
    .map(({ cordoned = "", done = "" }) => ({ end: done, ms: Date.parse(done) - Date.parse(cordoned) }))
    .filter(({ ms }) => ms > 0)
    .sort((a, b) => b.end.localeCompare(a.end))
    .slice(0, RECENT_NODES)
    .sort((a, b) => a.ms - b.ms);
  const measured = (spans[Math.floor(spans.length / 2)]?.ms ?? 0) / 1000;
  return Math.max(measured, roll.estimate?.waves[waveOf(roll, next) - 1 - (roll.firstWave ?? 0)] ?? 0);
}

/** The control-plane node on which this roll's tasks began first, or else will. `order` is the run's own. */
export function firstControlPlane(
  roll: RollRecord,
  controlPlane: Node[],
  order: string[],
): string | undefined {
  const begun = controlPlane
    .filter((node) => (phaseIn(roll.id, node) ?? "cordoned") !== "cordoned")
    .map((node) => ({ name: node.metadata.name, at: nodeRecordOf(node)?.log?.times.upgrading ?? "" }))
    .sort((a, b) => a.at.localeCompare(b.at) || waveOf(roll, a.name) - waveOf(roll, b.name));
  return begun[0]?.name ?? order.find((name) => controlPlane.some(({ metadata }) => metadata.name === name));
}
