import { Blocked } from "../errors.ts";
import { finding, firm, type Finding } from "../findings/finding.ts";
import { listed } from "../text.ts";
import { ROLL_NAME } from "./lock.ts";
import type { RollRecord } from "./roll-record.ts";

/** What a run says of the roll that it is doing. */
export type Intent = Pick<RollRecord, "name" | "target" | "tags"> & { tasks: string[] };

const LONGEST_IDLE_MS = 7 * 24 * 3600 * 1000;

/** "2027-01-patching", or else the id. */
export function titleOfRoll({ id, name }: Pick<RollRecord, "id" | "name">): string {
  return `the roll ${name ?? id}`;
}

export function isSameTarget(a: string | undefined, b: string | undefined): boolean {
  return a?.replace(/^v/, "") === b?.replace(/^v/, "");
}

function difference(roll: RollRecord, { name, target, tags, tasks }: Intent, idleMs: number): string {
  const versus = (what: string, stored?: string, asked?: string): string => {
    const say = (value?: string): string => (value ? `the ${what} ${value}` : `no ${what}`);
    return `has ${say(stored)}, and this run has ${say(asked)}`;
  };
  if (name !== undefined && name !== roll.name) return versus("name", roll.name, name);
  if (!isSameTarget(roll.target, target)) return versus("target", roll.target, target);
  if (roll.tags !== tags) return versus("tags", roll.tags, tags);
  if (name !== undefined || !roll.tasks?.length) return "";
  // A run on some of the hosts may bring only some of the files.
  if (tasks.some((file) => !roll.tasks?.includes(file)))
    return versus("task file", listed(roll.tasks), listed(tasks));
  const isStale = idleMs > LONGEST_IDLE_MS;
  return isStale ? "has been idle for over a week, so the nodes that it did may need this run too" : "";
}

/**
 * The roll that a run goes on with, or undefined where it starts a new one. `activeAt` is when a run last held
 * the lock. A named roll is also joined once it has finished. One that was aborted stays so.
 */
export function rollToJoin(
  latest: RollRecord | undefined,
  intent: Intent,
  { namespace, activeAt, now }: { namespace: string; activeAt?: string; now: number },
): RollRecord | undefined {
  if (!latest || latest.state === "aborted") return undefined;
  const idleMs = now - Math.max(Date.parse(latest.startedAt), Date.parse(activeAt ?? "") || 0);
  const why = difference(latest, intent, idleMs);
  if (latest.state === "finished") return intent.name !== undefined && !why ? latest : undefined;
  if (!why) return latest;
  throw new Blocked("this run has changed nothing, as it is not the same roll", [
    otherRoll(namespace, `${titleOfRoll(latest)} is unfinished, and ${why}`),
  ]);
}

export function otherRoll(namespace: string, message: string): Finding {
  const abort = `slipway abort${namespace === "kube-system" ? "" : ` -n ${namespace}`}`;
  const remedy = `finish that roll with its own settings, or end it with ${abort}`;
  const object = { kind: "ConfigMap", namespace, name: ROLL_NAME };
  return firm(finding("error", "RollMismatch", object, message, remedy));
}
