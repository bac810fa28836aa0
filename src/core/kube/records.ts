import { InputError } from "../errors.ts";
import { parseJson } from "../text.ts";

/** What slipway stores in the cluster is JSON with a format version, so that a later release can read it. */
const RECORD_VERSION = 1;

export function writeRecord(record: object): string {
  return JSON.stringify({ version: RECORD_VERSION, ...record });
}

/** Undefined for a record that is damaged. `where` names the annotation or key, and its object. */
export function readRecordIfWhole<T>(
  text: string | undefined,
  where: string,
  isWhole: (record: Partial<T>) => boolean,
): T | undefined {
  const record = parseJson(text ?? "null") as (Partial<T> & { version?: unknown }) | null | undefined;
  const version = record?.version;
  if (typeof version === "number" && version > RECORD_VERSION)
    throw new InputError(`${where} was written by a newer slipway (format ${version}): use that release`);
  return record && version === RECORD_VERSION && isWhole(record) ? (record as T) : undefined;
}

/** For a record that nothing else can stand in for, and that is therefore never guessed at. */
export function readRecord<T>(
  text: string | undefined,
  where: string,
  isWhole: (record: Partial<T>) => boolean,
): T | undefined {
  const record = readRecordIfWhole(text, where, isWhole);
  if (text !== undefined && !record)
    throw new InputError(`${where} is damaged: check the object by hand, then remove it`);
  return record;
}
