import { cordonPatch, isCordoned, isOurCordon, uncordonPatch, type Annotations } from "../kube/cordon.ts";
import { finding, type Finding, type Severity } from "../findings/finding.ts";
import type { BootMark } from "../gates/boot.ts";
import { isReady, kubeletVersionOf, refTo, type Node } from "../kube/objects.ts";
import { readRecord, writeRecord } from "../kube/records.ts";
import type { WorkloadState } from "../workloads/state.ts";
import { logged, type LogEntry, type NodeLog } from "./node-log.ts";

export const UPGRADE_ANNOTATION = "slipway.k8s/upgrade";

/**
 * cordoned: being drained, and otherwise untouched. upgrading: the user's tasks may have begun.
 * verified: seen back, and uncordoned. done: its workloads were seen back too.
 */
const phases = ["cordoned", "upgrading", "verified", "done"] as const;
export type Phase = (typeof phases)[number];

/** How far a node has got in a roll. */
export interface NodeRecord {
  roll: string;
  phase: Phase;
  /** Whether the roll set the cordon. One that it found, even an earlier one of slipway's, is not its to lift. */
  ownsCordon?: boolean;
  /** What the annotations that hold autoscalers off were before. */
  restore?: Annotations;
  /** What was ready before the first eviction. */
  baseline?: { workloads: WorkloadState[]; nodePods: string[] };
  /** Whether the roll set the label that keeps load balancers away. */
  ownsExclusion?: boolean;
  /** Whether it was not Ready when the roll came to it. */
  wasDown?: boolean;
  /** The run that last let the user's tasks begin. */
  upgradedBy?: string;
  /** Its boot before those tasks. Absent where the host's boot ID is not the Node's, so that they cannot be compared. */
  boot?: BootMark;
  /** Whether the handlers that those tasks notified have run. */
  handlersRan?: boolean;
  log?: NodeLog;
}

/** An empty, cordoned node is just what an autoscaler would delete. */
const HOLD_OFF = {
  "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true",
  "karpenter.sh/do-not-disrupt": "true",
};

export const EXCLUSION_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";

export function nodeRecordOf({ metadata }: Node): NodeRecord | undefined {
  return readRecord<NodeRecord>(
    metadata.annotations?.[UPGRADE_ANNOTATION],
    `the annotation ${UPGRADE_ANNOTATION} on the node ${metadata.name}`,
    ({ roll, phase }) => typeof roll === "string" && phases.some((known) => known === phase),
  );
}

export function isUnfinished(record: NodeRecord | undefined): record is NodeRecord {
  return record?.phase === "cordoned" || record?.phase === "upgrading";
}

/** Taken out by a roll, this one or an aborted one, and not yet put back by it or by hand. */
export function isOut(node: Node): boolean {
  return isCordoned(node) && isUnfinished(nodeRecordOf(node));
}

/** Undefined for a node that this roll has not come to. */
export function phaseIn(roll: string | undefined, node: Node): Phase | undefined {
  const record = nodeRecordOf(node);
  return record?.roll === roll ? record?.phase : undefined;
}

export function isVerifiedIn(roll: string, node: Node): boolean {
  const phase = phaseIn(roll, node);
  return phase === "verified" || phase === "done";
}

function recording(record: NodeRecord): Annotations {
  return { [UPGRADE_ANNOTATION]: writeRecord(record) };
}

export function recordPatch(record: NodeRecord): object {
  return { metadata: { annotations: recording(record) } };
}

/** The record with these changes, and the entry added to its log. */
export function amended(record: NodeRecord, changes: Partial<NodeRecord>, entry: LogEntry = {}): NodeRecord {
  return { ...record, ...changes, log: logged(record.log, entry) };
}

export interface TakingOut {
  roll: string;
  now: number;
  /** Whether load balancers are to leave the node out. */
  exclude: boolean;
}

/** The cordon, the hold on autoscalers and the record of both, in one write. Nothing where all are there. */
export function takeOutPatch(
  node: Node,
  { roll, now, exclude }: TakingOut,
  changes: Partial<NodeRecord> = {},
): object | undefined {
  const known = nodeRecordOf(node);
  const earlier = isUnfinished(known) ? known : undefined;
  if (earlier?.roll === roll && isCordoned(node) && !earlier.log?.failure) return undefined;
  const { annotations = {}, labels = {} } = node.metadata;
  const before = Object.keys(HOLD_OFF).map((key) => [key, annotations[key] ?? null] as const);
  const excludes = exclude && !(EXCLUSION_LABEL in labels);
  const record: NodeRecord = {
    ...earlier,
    roll,
    phase: earlier?.phase ?? "cordoned",
    ownsCordon: !isCordoned(node) || earlier?.ownsCordon === true,
    ownsExclusion: excludes || earlier?.ownsExclusion,
    wasDown: (earlier ? earlier.wasDown : !isReady(node)) || undefined,
    restore: earlier?.restore ?? Object.fromEntries(before),
    // A node that was uncordoned meanwhile has other pods now.
    baseline: isCordoned(node) ? earlier?.baseline : undefined,
    log: logged(known?.roll === roll ? known.log : undefined, {
      times: { cordoned: new Date(now).toISOString() },
      from: kubeletVersionOf(node),
    }),
    ...changes,
  };
  const patch = cordonPatch(node, now, { ...HOLD_OFF, ...recording(record) });
  return excludes ? withExclusion(patch, "true") : patch;
}

function withExclusion(patch: { metadata?: object }, value: string | null): object {
  return { ...patch, metadata: { ...patch.metadata, labels: { [EXCLUSION_LABEL]: value } } };
}

/** Undoes `takeOutPatch`, leaving the record `next` or none. */
export function putBackPatch(node: Node, record: NodeRecord, next: NodeRecord | undefined): object {
  const annotations = { ...record.restore, ...(next ? recording(next) : { [UPGRADE_ANNOTATION]: null }) };
  const patch =
    record.ownsCordon && isOurCordon(node) ? uncordonPatch(annotations) : { metadata: { annotations } };
  return record.ownsExclusion ? withExclusion(patch, null) : patch;
}

/** Puts back a node on which the user's tasks have not begun. Nothing for any other. */
export function putBackUntouchedPatch(node: Node): object | undefined {
  const record = nodeRecordOf(node);
  return record?.phase === "cordoned" ? putBackPatch(node, record, undefined) : undefined;
}

export function unfinished(node: Node, severity: Severity, remedy: string): Finding {
  const stages: Partial<Record<Phase, string>> = {
    upgrading: "its upgrade began and was not verified",
    verified: "its workloads and the gates were not waited for",
  };
  const stage = stages[nodeRecordOf(node)?.phase ?? "cordoned"] ?? "its upgrade has not begun";
  const state = isCordoned(node) ? "it stays cordoned" : "it is not cordoned";
  return finding(severity, "NodeUnfinished", refTo("Node", node), `${state}: ${stage}`, remedy);
}

export function skippedNode(name: string, node: Node | undefined): Finding {
  const again = "upgrade it in a roll with another name, or with none";
  return node && isOut(node)
    ? unfinished(
        node,
        "warning",
        `it was skipped: ${again}, or check it by hand and run slipway uncordon ${name}`,
      )
    : finding("warning", "NodeUnfinished", { kind: "Node", name }, "it was skipped", again);
}

/** Nobody saw its tasks end. One that had begun outlives a killed run, a lost connection and a lost lock. */
export function mayBeBusy(node: Node): boolean {
  const record = nodeRecordOf(node);
  return record?.phase === "upgrading" && !record.handlersRan && !record.log?.failure;
}

export function busyNode(node: Node): Finding {
  const message = "its tasks were interrupted, and the one that had begun may still be running on its host";
  const remedy = "make sure that it has ended before the node is upgraded again or uncordoned";
  return finding("warning", "NodeUnfinished", refTo("Node", node), message, remedy);
}
