import { pathOf, type Objects } from "../kube/objects.ts";
import { readRecord, writeRecord } from "../kube/records.ts";

const KEY = "roll";

/** A roll, as its ConfigMap keeps it. How far each node has got is on the node. */
export interface RollRecord {
  id: string;
  state: "running" | "finished" | "aborted";
  target?: string;
  startedAt: string;
  endedAt?: string;
  /** Every node of the roll, those of earlier runs first. */
  waves: string[][];
  maxUnavailable: number;
  /** What was already wrong when it began: volume UIDs, and node names. */
  brokenVolumes: string[];
  unreadyNodes: string[];
}

export function rollRecordOf(map: Objects["ConfigMap"] | undefined): RollRecord | undefined {
  return readRecord<RollRecord>(
    map?.data?.[KEY],
    `the ConfigMap ${map && pathOf(map.metadata)}`,
    ({ id, state, waves, brokenVolumes, unreadyNodes }) =>
      typeof id === "string" &&
      typeof state === "string" &&
      [waves, brokenVolumes, unreadyNodes].every(Array.isArray),
  );
}

export function rollData(record: RollRecord): { data: Record<string, string> } {
  return { data: { [KEY]: writeRecord(record) } };
}
