import { gunzipSync, gzipSync } from "node:zlib";
import { pathOf, type Objects } from "../../core/kube/objects.ts";
import { readRecord, writeRecord } from "../../core/kube/records.ts";
import type { Readiness } from "../../core/record/readiness.ts";
import { shorterReadiness, shorterStory } from "../../core/record/shorten.ts";
import type { RollSummary, Story } from "../../core/record/story.ts";

/** How a roll's record is kept in one ConfigMap. */

/** A ConfigMap holds 1 MiB, which is 1,048,576 bytes. */
export const MOST_BYTES = { story: 760_000, readiness: 260_000 };
const MOST_UNPACKED_BYTES = 256 * 2 ** 20;

type ConfigMap = Objects["ConfigMap"];

const whereIs = (map: ConfigMap): string => `the ConfigMap ${pathOf(map.metadata)}`;

export function summaryIn(map: ConfigMap): RollSummary {
  const { version, ...summary } = readRecord<RollSummary & { version: number }>(
    map.data?.summary ?? "",
    whereIs(map),
    ({ id, state, started_at }) => [id, state, started_at].every((field) => typeof field === "string"),
  )!;
  return summary;
}

function unpack<T>(map: ConfigMap | undefined, key: string, lists: (keyof T)[]): T | undefined {
  const packed = map?.binaryData?.[key];
  if (!map || packed === undefined) return undefined;
  let text = "";
  try {
    text = gunzipSync(Buffer.from(packed, "base64"), { maxOutputLength: MOST_UNPACKED_BYTES }).toString();
  } catch {
    // readRecord refuses it.
  }
  const { version, ...record } = readRecord<T & { version: number }>(text, whereIs(map), (found) =>
    lists.every((list) => Array.isArray(found[list])),
  )!;
  return record as T;
}

function pack<T extends object>(record: T, most: number, shorter: (record: T) => T): string {
  const packed = gzipSync(writeRecord(record));
  return packed.length <= most ? packed.toString("base64") : pack(shorter(record), most, shorter);
}

export const storyIn = (map?: ConfigMap): Story | undefined =>
  unpack<Story>(map, "story", ["nodes", "evictions"]);
export const readinessIn = (map?: ConfigMap): Readiness | undefined =>
  unpack<Readiness>(map, "readiness", ["spans", "dips"]);
export const packStory = (story: Story): string => pack(story, MOST_BYTES.story, shorterStory);
export const packReadiness = (readiness: Readiness): string =>
  pack(readiness, MOST_BYTES.readiness, shorterReadiness);
