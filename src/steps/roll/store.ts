import { Blocked } from "../../core/errors.ts";
import type { Lease, Node } from "../../core/kube/objects.ts";
import { otherRoll, titleOfRoll } from "../../core/roll/identity.ts";
import { ROLL_NAME } from "../../core/roll/lock.ts";
import { otherNamespaces, rollShownBy } from "../../core/roll/lost-records.ts";
import { nodeRecordOf, recordPatch } from "../../core/roll/node-record.ts";
import { rollData, rollRecordOf, type RollRecord } from "../../core/roll/roll-record.ts";
import { rollState, type RollState } from "../../core/roll/state.ts";
import type { Context } from "../../ports.ts";
import { unlessForbidden } from "../shared/optional.ts";
import { isStaleWrite, update } from "../shared/update.ts";

/** Reads a roll's state, and writes its ConfigMap. */

type Decide = (latest: RollRecord | undefined) => RollRecord;
export type Change = (roll: RollRecord) => Partial<RollRecord>;

/** With more nodes than this, one list is cheaper than a request for each. */
const MOST_GETS = 30;

export async function loadRoll({ read }: Context, namespace: string): Promise<RollRecord | undefined> {
  return rollRecordOf(await read.get("ConfigMap", { namespace, name: ROLL_NAME }));
}

export function loadLease({ read }: Context, namespace: string): Promise<Lease | undefined> {
  return read.get("Lease", { namespace, name: ROLL_NAME });
}

/** All nodes, or these. A Node's list of images is most of its size. */
export async function readNodes({ read }: Context, names?: string[]): Promise<Node[]> {
  if (!names || names.length > MOST_GETS)
    return read.list("Node", {}, (node) => ({ ...node, status: { ...node.status, images: undefined } }));
  const found = await Promise.all(names.map((name) => read.get("Node", { name })));
  return found.filter((node) => node !== undefined);
}

export async function readState(context: Context, namespace: string): Promise<RollState> {
  // Before the nodes, so that a run that works on them meanwhile is noticed at the lock.
  const [roll, lease] = await Promise.all([loadRoll(context, namespace), loadLease(context, namespace)]);
  const nodes = await readNodes(context);
  const other = await rollElsewhere(context, nodes, namespace);
  return { ...rollState(nodes, { namespace, roll, lease }, context.clock.now()), other };
}

/** Stores what `decide` makes of the latest roll. It is asked again if someone, such as slipway pause, writes first. */
export async function saveRoll(context: Context, namespace: string, decide: Decide): Promise<RollRecord> {
  const metadata = { namespace, name: ROLL_NAME };
  const known = await context.read.get("ConfigMap", metadata);
  const content = rollData(decide(rollRecordOf(known)));
  if (known && JSON.stringify(known.data) === JSON.stringify(content.data)) return rollRecordOf(known)!;
  try {
    if (known) return rollRecordOf(await context.write.patch("ConfigMap", known, content))!;
    return rollRecordOf(await context.write.create("ConfigMap", { metadata, ...content }))!;
  } catch (error) {
    if (!isStaleWrite(error) || (!known && error.status === 404)) throw error;
    return saveRoll(context, namespace, decide);
  }
}

/** Changes the roll that is `known`. Where its record has been lost, that takes its place. */
export function changeRoll(
  context: Context,
  namespace: string,
  known: RollRecord,
  change: Change,
): Promise<RollRecord> {
  return saveRoll(context, namespace, (latest) => {
    if (latest && latest.id !== known.id && latest.startedAt > known.startedAt)
      throw new Blocked(`${titleOfRoll(latest)} has taken the place of ${titleOfRoll(known)}`);
    const roll = latest?.id === known.id ? latest : known;
    return { ...roll, ...change(roll) };
  });
}

/** Writes back the nodes' records that were lost. */
export async function restoreRecords(context: Context, { lost, roll }: RollState): Promise<void> {
  const restore = (known: Node): Promise<unknown> =>
    update(context, "Node", known, (now) =>
      now === known || !nodeRecordOf(now) ? recordPatch(nodeRecordOf(known)!) : undefined,
    );
  await Promise.all(roll?.state === "finished" ? [] : lost.nodes.map(restore));
}

/** A change that adds to one of the record's lists. */
export function adding(list: "skipped" | "blocked" | "gone" | "past", items: string[]): Change {
  return (roll) => ({ [list]: [...new Set([...(roll[list] ?? []), ...items])] });
}

/** The unfinished roll that the nodes show in another namespace. If its record cannot be read, the nodes' word stands. */
export async function rollElsewhere(context: Context, all: Node[], own: string): Promise<RollState["other"]> {
  for (const namespace of otherNamespaces(all, own)) {
    const roll = (await loadRoll(context, namespace).catch(unlessForbidden)) ?? rollShownBy(all, namespace);
    const where = `in the namespace ${namespace}, and a cluster has one roll at a time`;
    if (roll?.state === "running") return otherRoll(namespace, `${titleOfRoll(roll)} is unfinished ${where}`);
  }
  return undefined;
}

export function timeOf({ clock }: Context): string {
  return new Date(clock.now()).toISOString();
}
