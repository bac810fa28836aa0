import { isCordoned, isOurCordon } from "../kube/cordon.ts";
import { nameOf, type Node } from "../kube/objects.ts";
import { writeRecord } from "../kube/records.ts";
import { ROLL_NAME } from "./lock.ts";
import { HOLDS } from "./moves.ts";
import {
  isDamaged,
  isHeld,
  isUnfinished,
  nodeRecordOf,
  UPGRADE_ANNOTATION,
  type NodeRecord,
} from "./node-record.ts";
import type { RollRecord } from "./roll-record.ts";

/** A roll is kept twice, in its ConfigMap and on its nodes, so that each can stand in for the other. */

/** Enough of it to tell a node from an earlier one of that name. */
const uidOf = ({ metadata }: Node): string => metadata.uid.slice(0, 8);

export const NO_RUNNER = "a run whose record is lost";

const cordonTime = (record: NodeRecord): string => record.log?.times.cordoned ?? "";

/** The unfinished roll that the nodes show, where the ConfigMap is gone or damaged. Its skips and its pause are lost. */
export function rollShownBy(nodes: Node[], namespace: string): RollRecord | undefined {
  const marked = nodes
    .map((node) => ({ node, record: nodeRecordOf(node)! }))
    .filter(({ record }) => record?.of?.namespace === namespace)
    .sort((a, b) => cordonTime(a.record).localeCompare(cordonTime(b.record)));
  const latest = marked.at(-1)?.record;
  if (!latest?.of) return undefined;
  const own = marked.filter(({ record }) => record.roll === latest.roll);
  const { name, target, tags, tasks, size } = latest.of;
  if (own.filter(({ record }) => record.phase === "done").length >= size) return undefined;
  const msg = `the ConfigMap ${ROLL_NAME} was deleted or damaged, so this is what the nodes show`;
  return {
    ...{ id: latest.roll, state: "running", name, target, tags, tasks },
    runner: NO_RUNNER,
    startedAt: cordonTime(own[0]!.record),
    waves: own.map(({ node }) => [nameOf(node)]),
    ...{ maxUnavailable: 1, brokenVolumes: [], unreadyNodes: [] },
    stop: { cause: "failed", at: cordonTime(latest), msg },
  };
}

/** The roll's copies, brought up to date for these nodes. */
export function copiesOf({ id, copies }: RollRecord, nodes: Node[]): RollRecord["copies"] {
  const entries = new Map(Object.entries(copies ?? {}));
  for (const node of nodes) {
    const record = nodeRecordOf(node);
    // A node that an aborted roll left out is this roll's to finish.
    if (!record || (record.roll !== id && !isUnfinished(record))) entries.delete(nameOf(node));
    else {
      const { phase, ownsCordon, ownsExclusion, restore } = record;
      entries.set(nameOf(node), { uid: uidOf(node), phase, ownsCordon, ownsExclusion, restore });
    }
  }
  return Object.fromEntries(entries);
}

/** What a node's record must have said. Where nothing tells how far a cordoned node got, its tasks may have begun. */
function lostRecordOf(node: Node, roll: RollRecord | undefined): NodeRecord | undefined {
  const copy = roll?.copies?.[nameOf(node)];
  if (roll && copy && copy.uid === uidOf(node)) {
    const { uid, ...kept } = copy;
    const record = { ...kept, roll: roll.id };
    // A node that was put back, by an abort or by hand, has no hold left.
    return !isUnfinished(record) || isHeld(node, record) || isOurCordon(node) ? record : undefined;
  }
  if (!isDamaged(node) || !isCordoned(node)) return undefined;
  const restore = Object.fromEntries(Object.keys(HOLDS).map((key) => [key, null]));
  return { roll: roll?.id ?? "unknown", phase: "upgrading", ownsCordon: isOurCordon(node), restore };
}

export function withLostRecord(node: Node, roll: RollRecord | undefined): Node {
  const record = nodeRecordOf(node) ? undefined : lostRecordOf(node, roll);
  if (!record) return node;
  const annotations = { ...node.metadata.annotations, [UPGRADE_ANNOTATION]: writeRecord(record) };
  return { ...node, metadata: { ...node.metadata, annotations } };
}

/** The other namespaces in which the nodes show a roll, finished or not. */
export function otherNamespaces(nodes: Node[], namespace: string): string[] {
  const named = nodes.flatMap((node) => nodeRecordOf(node)?.of?.namespace ?? []);
  return [...new Set(named)].filter((other) => other !== namespace);
}
