import { finding, nodeFinding, type Finding, type Severity } from "../findings/finding.ts";
import type { BootMark } from "../gates/boot.ts";
import { isCordoned, type Annotations } from "../kube/cordon.ts";
import { nameOf, type Node } from "../kube/objects.ts";
import { readRecordIfWhole, writeRecord } from "../kube/records.ts";
import type { WorkloadState } from "../workloads/state.ts";
import { logged, type LogEntry, type NodeLog } from "./node-log.ts";

export const UPGRADE_ANNOTATION = "slipway.k8s/upgrade";

/**
 * cordoned: being drained, and otherwise untouched. upgrading: the user's tasks may have begun.
 * verified: seen back, and uncordoned. done: its workloads were seen back too.
 */
const phases = ["cordoned", "upgrading", "verified", "done"] as const;
export type Phase = (typeof phases)[number];
type OutPhase = "cordoned" | "upgrading";

/** How far a node has got in a roll. */
export interface NodeRecord {
  roll: string;
  phase: Phase;
  /** Enough of its roll to find the ConfigMap, and to go on if that is lost. */
  of?: { namespace: string; size: number; name?: string; target?: string; tags?: string; tasks?: string[] };
  /** Whether the roll set the cordon. One that it found, even an earlier one of slipway's, is not its to lift. */
  ownsCordon?: boolean;
  /** What the annotations that hold autoscalers off were before. */
  restore?: Annotations;
  /** What was ready before the first eviction. */
  baseline?: { workloads: WorkloadState[]; nodePods: string[] };
  /** Whether the roll set the label that keeps load balancers away, and when. */
  ownsExclusion?: boolean;
  excludedAt?: string;
  /** Whether it was not Ready when the roll came to it. */
  wasDown?: boolean;
  /** The run that last let the user's tasks begin. */
  upgradedBy?: string;
  /** Its boot before those tasks. Absent where the host's boot ID is not the Node's, so that they cannot be compared. */
  boot?: BootMark;
  /** Whether the handlers that those tasks notified have run. */
  handlersRan?: boolean;
  /** The RKE2 release that a roll last installed, and what the node then reported, which can be another. */
  release?: { installed: string; reported?: string };
  log?: NodeLog;
}

/** A damaged record is none. `rollState` makes up for it. */
export function nodeRecordOf({ metadata }: Node): NodeRecord | undefined {
  return readRecordIfWhole<NodeRecord>(
    metadata.annotations?.[UPGRADE_ANNOTATION],
    `the annotation ${UPGRADE_ANNOTATION} on the node ${metadata.name}`,
    ({ roll, phase }) => typeof roll === "string" && phases.some((known) => known === phase),
  );
}

export function isUnfinished<R extends { phase: Phase }>(record?: R): record is R & { phase: OutPhase } {
  return record?.phase === "cordoned" || record?.phase === "upgrading";
}

/** Taken out by a roll, this one or an aborted one, and not yet put back by it or by hand. */
export function isOut(node: Node): boolean {
  return isCordoned(node) && isUnfinished(nodeRecordOf(node));
}

export function recording(record: NodeRecord): Annotations {
  return { [UPGRADE_ANNOTATION]: writeRecord(record) };
}

export function recordPatch(record: NodeRecord): object {
  return { metadata: { annotations: recording(record) } };
}

/** The record with these changes, and the entry added to its log. */
export function amended(record: NodeRecord, changes: Partial<NodeRecord>, entry: LogEntry = {}): NodeRecord {
  return { ...record, ...changes, log: logged(record.log, entry) };
}

export function unfinished(node: Node, severity: Severity, remedy: string): Finding {
  const stages: Partial<Record<Phase, string>> = {
    upgrading: "its upgrade began and was not verified",
    verified: "its workloads and the gates were not waited for",
  };
  const stage = stages[nodeRecordOf(node)?.phase ?? "cordoned"] ?? "its upgrade has not begun";
  const state = isCordoned(node) ? "it stays cordoned" : "it is not cordoned";
  return nodeFinding(severity, "NodeUnfinished", node, `${state}: ${stage}`, remedy);
}

export function byHand(node: Node): string {
  return `check it by hand and run slipway uncordon ${nameOf(node)}`;
}

export const IN_ANOTHER_ROLL = "upgrade it in a roll with another name, or with none";

export function skippedNode(name: string, node: Node | undefined): Finding {
  if (node && isOut(node))
    return unfinished(node, "warning", `it was skipped: ${IN_ANOTHER_ROLL}, or ${byHand(node)}`);
  return finding("warning", "NodeUnfinished", { kind: "Node", name }, "it was skipped", IN_ANOTHER_ROLL);
}

export function owesHandlers(node: Node): boolean {
  const record = nodeRecordOf(node);
  return record?.phase === "upgrading" && !record.handlersRan;
}

/** A warning if nobody saw its tasks end. One that had begun outlives a killed run, a lost connection and a lost lock. */
export function stillBusy(node: Node): Finding[] {
  if (!isCordoned(node) || !owesHandlers(node) || nodeRecordOf(node)?.log?.failure) return [];
  const message = "its tasks were interrupted, and the one that had begun may still be running on its host";
  const remedy =
    "the next run waits for it; make sure that it has ended before you uncordon the node by hand";
  return [nodeFinding("warning", "NodeUnfinished", node, message, remedy)];
}

/** Whether the node still has a hold against autoscalers that the roll put there. */
export function isHeld({ metadata }: Node, record: NodeRecord | undefined): boolean {
  const { annotations = {} } = metadata;
  return Object.entries(record?.restore ?? {}).some(([key, was]) => (annotations[key] ?? null) !== was);
}

export function isDamaged(node: Node): boolean {
  return UPGRADE_ANNOTATION in (node.metadata.annotations ?? {}) && !nodeRecordOf(node);
}
