import { hasStatus } from "../../core/errors.ts";
import { ROLL_NAME } from "../../core/roll/lock.ts";
import { rollData, rollRecordOf, type RollRecord } from "../../core/roll/roll-record.ts";
import type { Context } from "../../ports.ts";
import { update } from "../shared/update.ts";

/** The latest roll, finished or not. */
export async function loadRoll({ read }: Context, namespace: string): Promise<RollRecord | undefined> {
  return rollRecordOf(await read.get("ConfigMap", { namespace, name: ROLL_NAME }));
}

/** For the lock's holder alone. */
export async function saveRoll(context: Context, namespace: string, record: RollRecord): Promise<void> {
  const metadata = { namespace, name: ROLL_NAME };
  const content = rollData(record);
  const map = await context.read.get("ConfigMap", metadata);
  const differs = (now: { data?: object }): boolean =>
    JSON.stringify(now.data) !== JSON.stringify(content.data);
  if (map && (await update(context, "ConfigMap", map, (now) => (differs(now) ? content : undefined)))) return;
  try {
    await context.write.create("ConfigMap", { metadata, ...content });
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    await saveRoll(context, namespace, record);
  }
}

export function ended(record: RollRecord, state: "finished" | "aborted", now: number): RollRecord {
  return { ...record, state, endedAt: new Date(now).toISOString() };
}
