import { isMapping } from "../kube/objects.ts";
import { parseJson } from "../text.ts";

const FIELDS = ["state", "role", "replication_state", "version"] as const;

export type PatroniStatus = Partial<Record<(typeof FIELDS)[number], string>>;

/** From the annotation `status`, which Patroni keeps on its pod. Its addresses are left out. */
export function patroniStatusIn(annotation: unknown): PatroniStatus | undefined {
  const status = typeof annotation === "string" ? parseJson(annotation) : undefined;
  if (!isMapping(status) || !status.role) return undefined;
  return Object.fromEntries(
    FIELDS.flatMap((key) => (typeof status[key] === "string" ? [[key, status[key]]] : [])),
  );
}
