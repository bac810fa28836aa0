import type { Finding } from "../findings/finding.ts";
import { kubeletVersionOf, nameOf, type Lease, type Node } from "../kube/objects.ts";
import { isAtVersion, isRke2 } from "../kube/version.ts";
import { listed } from "../text.ts";
import { isSameTarget } from "./identity.ts";
import { holdingOf, type Holding } from "./lock.ts";
import { rollShownBy, withLostRecord } from "./lost-records.ts";
import { moves } from "./moves.ts";
import { isHeld, isOut, isUnfinished, nodeRecordOf, type Phase } from "./node-record.ts";
import type { RollRecord } from "./roll-record.ts";

/** The state of a roll. All that status, history, the plan, check mode and a run say comes from here. */

export type NodePhase = keyof typeof moves | "gone";

export interface NodeState {
  name: string;
  phase: NodePhase;
  /** Whether the roll goes past it: it is skipped, blocked, or accepted as gone. */
  passedOver: boolean;
  /** From 1. Absent for a node that is not in the roll. */
  wave?: number;
  node?: Node;
}

export interface RollState {
  /** The latest roll, finished or not. */
  roll?: RollRecord;
  status?: "running" | "paused" | "failed" | "finished" | "aborted";
  lease?: Lease;
  lock?: Holding;
  /** The cluster's nodes, with any record that was lost written back in. */
  all: Node[];
  /** Those nodes and the roll's, by name. */
  nodes: Map<string, NodeState>;
  /** A roll that is unfinished in another namespace, where that was asked. */
  other?: Finding;
  /** The records that were lost or damaged, for a run or an abort to store again. */
  lost: { roll: boolean; nodes: Node[] };
}

export type OpenState = RollState & { roll: RollRecord };

type Stored = { namespace: string } & Pick<RollState, "roll" | "lease">;
type Goal = Partial<Pick<RollRecord, "id" | "target" | "tags" | "skipped">>;

/** An RKE2 node may report another rke2rN than was installed, so a roll's own note of that comes first. */
function isAtTarget(node: Node, target: string): boolean {
  const [version, release] = [kubeletVersionOf(node), nodeRecordOf(node)?.release];
  const installed = release && release.reported === version ? release.installed : version;
  return isAtVersion(version, target) && (!isRke2(target) || isSameTarget(installed, target));
}

/** How far a node has got. A version alone never clears one that a roll has begun on, nor a record alone one that has a target. */
export function phaseOf(node: Node, { id, target, tags }: Goal): "pending" | Phase {
  const record = nodeRecordOf(node);
  if (record && record.roll === id) {
    // It was verified at this version, perhaps with consent to the mismatch.
    const holds =
      !target || isAtVersion(kubeletVersionOf(node), target) || record.log?.to === kubeletVersionOf(node);
    return record.phase === "done" && !holds ? "pending" : record.phase;
  }
  if (isUnfinished(record) && (isOut(node) || isHeld(node, record))) return record.phase;
  const isPartly = isHeld(node, record) || (record?.of?.tags !== undefined && record.of.tags !== tags);
  return target && isAtTarget(node, target) && !isPartly ? "done" : "pending";
}

/** Whether this roll ran the user's tasks on the node, and saw it back. */
export function isUpgradedBy({ id }: Goal, node: Node): boolean {
  const record = nodeRecordOf(node);
  return record !== undefined && record.roll === id && !isUnfinished(record);
}

/** Whether a run has anything to do on it. `behind` are the nodes whose API server is not at the target. */
export function hasWorkLeft(node: Node, roll: Goal, behind: ReadonlyMap<string, unknown>): boolean {
  if (roll.skipped?.includes(nameOf(node))) return false;
  return phaseOf(node, roll) !== "done" || (behind.has(nameOf(node)) && !isUpgradedBy(roll, node));
}

function statusOf({ state, stop }: RollRecord, lease?: Lease, lock?: Holding): RollState["status"] {
  if (state !== "running" || lock) return state;
  const wasCutOff = !stop && Boolean(lease?.spec?.holderIdentity);
  return stop?.cause === "failed" || wasCutOff ? "failed" : "paused";
}

export function rollState(cluster: Node[], stored: Stored, now: number): RollState {
  const roll = stored.roll ?? rollShownBy(cluster, stored.namespace);
  const all = cluster.map((node) => withLostRecord(node, roll));
  const byName = new Map(all.map((node) => [nameOf(node), node]));
  const waves = new Map(roll?.waves.flatMap((wave, index) => wave.map((name) => [name, index + 1] as const)));
  const skipped = new Set(roll?.skipped);
  const past = new Set([...skipped, ...(roll?.blocked ?? []), ...(roll?.gone ?? [])]);
  // A run has its reasons for each node of its waves, such as an API server that is behind its kubelet.
  const goalFor = (node: Node): Goal => {
    const isPlanned = (waves.get(nameOf(node)) ?? 0) > (roll?.firstWave ?? Infinity);
    return isPlanned && nodeRecordOf(node)?.roll !== roll?.id ? { id: roll?.id } : (roll ?? {});
  };
  const stateOf = (name: string): NodeState => {
    const node = byName.get(name);
    const wasDone = roll?.copies?.[name]?.phase === "done";
    const reached = node ? phaseOf(node, goalFor(node)) : wasDone ? "done" : "gone";
    const phase = skipped.has(name) && reached !== "done" ? "skipped" : reached;
    return { name, phase, passedOver: past.has(name), wave: waves.get(name), node };
  };
  const names = new Set([...waves.keys(), ...past, ...byName.keys()]);
  const lock = holdingOf(stored.lease, now);
  return {
    roll,
    status: roll && statusOf(roll, stored.lease, lock),
    ...{ lease: stored.lease, lock, all },
    nodes: new Map([...names].map((name) => [name, stateOf(name)])),
    lost: { roll: roll !== stored.roll, nodes: all.filter((node, index) => node !== cluster[index]) },
  };
}

/** The state that these nodes would have in another roll, such as one that a run is about to store. */
export function stateUnder({ all, lock }: Pick<RollState, "all" | "lock">, roll: RollRecord): OpenState {
  return { ...rollState(all, { namespace: "", roll }, 0), roll, lock };
}

/** Whether the node is the roll's, or an earlier one has left it out. */
export function isConcerned({ wave, passedOver, node }: NodeState): boolean {
  return Boolean(wave ?? (passedOver || (node && isOut(node))));
}

/** The roll's own nodes that are neither done nor passed over, in the order of its waves. */
export function leftToDo({ nodes }: RollState): NodeState[] {
  return [...nodes.values()].filter(({ wave, phase, passedOver }) => wave && phase !== "done" && !passedOver);
}

export const namesIn = (nodes: NodeState[]): string => listed(nodes.map(({ name }) => name));
