import { Blocked } from "../errors.ts";
import { finding } from "../findings/finding.ts";
import { listed } from "../text.ts";
import { ROLL_NAME } from "./lock.ts";
import type { RollRecord } from "./roll-record.ts";

/** What a run says of the roll that it is doing. */
export interface Intent {
  name?: string;
  target?: string;
  /** The names of its task files. Empty where the caller does not tell. */
  tasks: string[];
}

const LONGEST_IDLE_MS = 7 * 24 * 3600 * 1000;

/** "2027-01-patching", or else the id. */
export function titleOfRoll({ id, name }: Pick<RollRecord, "id" | "name">): string {
  return `the roll ${name ?? id}`;
}

function difference(roll: RollRecord, { name, target, tasks }: Intent, idleMs: number): string | undefined {
  const versus = (what: string, stored?: string, asked?: string): string => {
    const say = (value?: string): string => (value ? `the ${what} ${value}` : `no ${what}`);
    return `has ${say(stored)}, and this run has ${say(asked)}`;
  };
  if (name !== undefined && name !== roll.name) return versus("name", roll.name, name);
  if (roll.target?.replace(/^v/, "") !== target?.replace(/^v/, ""))
    return versus("target", roll.target, target);
  if (name !== undefined || !roll.tasks?.length) return undefined;
  // A run on some of the hosts may bring only some of the files.
  if (tasks.some((file) => !roll.tasks?.includes(file)))
    return versus("task file", listed(roll.tasks), listed(tasks));
  if (idleMs > LONGEST_IDLE_MS)
    return "has been idle for over a week, so the nodes that it did may need this run too";
  return undefined;
}

/**
 * The roll that a run goes on with, or undefined where it starts a new one. `activeAt` is when a run last held
 * the lock. A named roll is also joined once it has ended.
 */
export function rollToJoin(
  latest: RollRecord | undefined,
  intent: Intent,
  { namespace, activeAt, now }: { namespace: string; activeAt?: string; now: number },
): RollRecord | undefined {
  const isOpen = latest?.state === "running";
  if (!latest || (!isOpen && (intent.name === undefined || intent.name !== latest.name))) return undefined;
  const idleMs = now - Math.max(Date.parse(latest.startedAt), Date.parse(activeAt ?? "") || 0);
  const why = difference(latest, intent, idleMs);
  if (!why) return latest;
  const message = `${titleOfRoll(latest)} ${isOpen ? "is unfinished, and " : ""}${why}`;
  const remedy = isOpen
    ? "finish that roll with its own settings, or end it with slipway abort"
    : "give this roll another slipway_name";
  throw new Blocked("this run has changed nothing, as it is not the same roll", [
    {
      ...finding("error", "RollMismatch", { kind: "ConfigMap", namespace, name: ROLL_NAME }, message, remedy),
      firm: true,
    },
  ]);
}
