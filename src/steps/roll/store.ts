import { Blocked, hasStatus } from "../../core/errors.ts";
import { ROLL_NAME } from "../../core/roll/lock.ts";
import { rollData, rollRecordOf, type RollRecord } from "../../core/roll/roll-record.ts";
import type { Context } from "../../ports.ts";
import { update } from "../shared/update.ts";

/** The latest roll, finished or not. */
export async function loadRoll({ read }: Context, namespace: string): Promise<RollRecord | undefined> {
  return rollRecordOf(await read.get("ConfigMap", { namespace, name: ROLL_NAME }));
}

export function removed(id: string): Blocked {
  return new Blocked(`the record of the roll ${id} has been removed`, []);
}

/** Stores what `decide` makes of the latest roll. It is asked again if someone, such as slipway pause, writes first. */
export async function saveRoll(
  context: Context,
  namespace: string,
  decide: (latest: RollRecord | undefined) => RollRecord,
): Promise<RollRecord> {
  const metadata = { namespace, name: ROLL_NAME };
  const known = await context.read.get("ConfigMap", metadata);
  const patched =
    known &&
    (await update(context, "ConfigMap", known, (now) => {
      const content = rollData(decide(rollRecordOf(now)));
      return JSON.stringify(now.data) === JSON.stringify(content.data) ? undefined : content;
    }));
  try {
    const map =
      patched ?? (await context.write.create("ConfigMap", { metadata, ...rollData(decide(undefined)) }));
    return rollRecordOf(map)!;
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    return saveRoll(context, namespace, decide);
  }
}

export function changeRoll(
  context: Context,
  namespace: string,
  id: string,
  change: (roll: RollRecord) => Partial<RollRecord>,
): Promise<RollRecord> {
  return saveRoll(context, namespace, (latest) => {
    if (latest?.id !== id) throw removed(id);
    return { ...latest, ...change(latest) };
  });
}

/** A change that adds nodes to one of the record's lists. */
export function adding(
  list: "skipped" | "blocked" | "gone",
  names: string[],
): (roll: RollRecord) => Partial<RollRecord> {
  return (roll) => ({ [list]: [...new Set([...(roll[list] ?? []), ...names])] });
}

export function timeOf({ clock }: Context): string {
  return new Date(clock.now()).toISOString();
}
