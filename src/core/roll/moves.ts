import { Blocked } from "../errors.ts";
import { cordonPatch, goneError, isCordoned, isOurCordon, uncordonPatch } from "../kube/cordon.ts";
import { isReady, kubeletVersionOf, nameOf, type Node } from "../kube/objects.ts";
import { EXCLUSION_LABEL } from "../kube/services.ts";
import { isRke2 } from "../kube/version.ts";
import { logged, type LogEntry } from "./node-log.ts";
import {
  amended,
  isUnfinished,
  nodeRecordOf,
  recording,
  recordPatch,
  UPGRADE_ANNOTATION,
  type NodeRecord,
  type Phase,
} from "./node-record.ts";
import type { RollRecord } from "./roll-record.ts";

/** What a roll may do to a node, and the one write that does each. A write that is undefined is not needed. */

export type Patch = object | undefined;

/** Every legal move. `skip` and `undo` are noted in the roll's record, and the others on the node. */
export const moves = {
  pending: { cordon: "cordoned", skip: "skipped" },
  cordoned: { cordon: "cordoned", permit: "upgrading", putBack: "pending", skip: "skipped" },
  upgrading: { cordon: "upgrading", permit: "upgrading", verify: "verified", skip: "skipped" },
  verified: { settle: "done", cordon: "upgrading", skip: "skipped" },
  done: {},
  skipped: { undo: "pending" },
} as const;

/** The node's record after a move. It must be this roll's, and the move legal. */
export function moved(node: Node, roll: string, move: "permit" | "verify" | "settle"): NodeRecord {
  const record = nodeRecordOf(node);
  if (record?.roll !== roll)
    throw goneError(nameOf(node), "the roll's record is not on it: it was deleted and has registered anew");
  const phase = (moves[record.phase] as Partial<Record<typeof move, Phase>>)[move];
  if (!phase) throw new Blocked(`${nameOf(node)} is ${record.phase}, and so not ready to ${move}`);
  if (move !== "settle" && !isCordoned(node))
    throw new Blocked(`someone has uncordoned ${nameOf(node)}, so it may have pods again`);
  return { ...record, phase };
}

/** An empty, cordoned node is just what an autoscaler would delete. */
export const HOLDS = {
  "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true",
  "karpenter.sh/do-not-disrupt": "true",
};

const iso = (now: number): string => new Date(now).toISOString();

/** The cordon, the hold on autoscalers and the record of both. A later run's cordon starts the node's time anew. */
export function takeOutPatch(node: Node, roll: RollRecord, namespace: string, now: number): object {
  const known = nodeRecordOf(node);
  const isOwn = known?.roll === roll.id;
  const earlier = isUnfinished(known) ? known : undefined;
  const taker = earlier?.of?.namespace ?? namespace;
  if (taker !== namespace && Date.parse(earlier?.log?.times.cordoned ?? "") > Date.parse(roll.startedAt))
    throw new Blocked(`a roll in the namespace ${taker} has taken ${nameOf(node)} meanwhile`);
  const isRelapse = isOwn && known.phase === "verified";
  const before = Object.keys(HOLDS).map((key) => [key, node.metadata.annotations?.[key] ?? null] as const);
  const { name, target, tags, tasks } = roll;
  const times = { cordoned: iso(now) };
  const record: NodeRecord = {
    ...earlier,
    roll: roll.id,
    phase: moves[earlier?.phase ?? (isRelapse ? "verified" : "pending")].cordon,
    of: { namespace, name, target, tags, tasks, size: roll.waves.flat().length },
    ownsCordon: !isCordoned(node) || earlier?.ownsCordon === true,
    wasDown: (earlier ? earlier.wasDown : !isRelapse && !isReady(node)) || undefined,
    restore: known?.restore ?? Object.fromEntries(before),
    // A node that was uncordoned meanwhile has other pods now.
    baseline: isRelapse ? known.baseline : isCordoned(node) ? earlier?.baseline : undefined,
    handlersRan: isRelapse || earlier?.handlersRan,
    release: known?.release,
    log: logged(isOwn ? known.log : undefined, { times, from: kubeletVersionOf(node) }),
  };
  return cordonPatch(node, now, { ...HOLDS, ...recording(record) });
}

function withExclusion(patch: { metadata?: object }, value: string | null): object {
  return { ...patch, metadata: { ...patch.metadata, labels: { [EXCLUSION_LABEL]: value } } };
}

/** Takes a node that is out from the load balancers. A label that is there already stays its setter's. */
export function excludePatch(node: Node, now: number): Patch {
  const record = nodeRecordOf(node);
  const isExcluded = EXCLUSION_LABEL in (node.metadata.labels ?? {});
  if (!isUnfinished(record) || (isExcluded && (!record.ownsExclusion || record.excludedAt))) return undefined;
  return withExclusion(recordPatch({ ...record, ownsExclusion: true, excludedAt: iso(now) }), "true");
}

export function permitPatch(node: Node, roll: string, permit: Partial<NodeRecord>, now: number): Patch {
  const record = moved(node, roll, "permit");
  if (record.upgradedBy === permit.upgradedBy) return undefined;
  const changes = { ...permit, boot: permit.boot ?? record.boot, handlersRan: undefined };
  return recordPatch(amended(record, changes, { times: { upgrading: iso(now) } }));
}

/** Adds to the log of a node that this roll has begun on. */
export function notePatch(node: Node, { id }: RollRecord, entry: LogEntry, changes = {}): Patch {
  const record = nodeRecordOf(node);
  const isOpen = record?.roll === id && record.phase !== "done";
  return isOpen ? recordPatch(amended(record, changes, entry)) : undefined;
}

/** Undoes `takeOutPatch` and `excludePatch`, leaving the record `next` or none. */
function putBackPatch(node: Node, record: NodeRecord, next: NodeRecord | undefined): object {
  const annotations = { ...record.restore, ...(next ? recording(next) : { [UPGRADE_ANNOTATION]: null }) };
  const patch =
    record.ownsCordon && isOurCordon(node) ? uncordonPatch(annotations) : { metadata: { annotations } };
  return record.ownsExclusion ? withExclusion(patch, null) : patch;
}

/** For a node that the roll gives up. One whose tasks began, and that was not verified, stays out. */
export function giveUpPatch(node: Node): Patch {
  const record = nodeRecordOf(node);
  if (record?.phase === "verified" && record.restore)
    return putBackPatch(node, record, { ...record, restore: undefined });
  const mayGoBack = record?.phase === "cordoned" || (record?.phase === "upgrading" && !isCordoned(node));
  return mayGoBack ? putBackPatch(node, record, undefined) : undefined;
}

/** The hold on autoscalers stays until the wave has settled: the node is still empty. */
export function verifyPatch(node: Node, { id, target }: RollRecord, entry: LogEntry): Patch {
  if (nodeRecordOf(node)?.phase === "verified") return undefined;
  const record = moved(node, id, "verify");
  const { roll, phase, of, baseline, wasDown, restore, log } = record;
  const reported = kubeletVersionOf(node);
  const release = target && isRke2(target) ? { installed: target, reported } : record.release;
  const kept = { roll, phase, of, baseline, wasDown, restore, release, log };
  return putBackPatch(node, { ...record, restore: undefined }, amended(kept, {}, { ...entry, to: reported }));
}

export function settlePatch(node: Node, id: string, entry: LogEntry): Patch {
  if (nodeRecordOf(node)?.phase === "done") return undefined;
  const { baseline, restore, ...record } = moved(node, id, "settle");
  return putBackPatch(node, { ...record, restore }, amended(record, {}, entry));
}
