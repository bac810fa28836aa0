import { InputError } from "../errors.ts";
import { parseJson } from "../text.ts";

/** What slipway stores in the cluster is JSON with a format version, so that a later release can read it. */
const RECORD_VERSION = 1;

export function writeRecord(record: object): string {
  return JSON.stringify({ version: RECORD_VERSION, ...record });
}

/** `where` names the annotation or key, and its object. A record that cannot be read is never guessed at. */
export function readRecord<T>(
  text: string | undefined,
  where: string,
  isWhole: (record: Partial<T>) => boolean,
): T | undefined {
  if (text === undefined) return undefined;
  const record = parseJson(text) as (Partial<T> & { version?: unknown }) | null | undefined;
  const version = record?.version;
  if (typeof version === "number" && version > RECORD_VERSION)
    throw new InputError(`${where} was written by a newer slipway (format ${version}): use that release`);
  if (!record || version !== RECORD_VERSION || !isWhole(record))
    throw new InputError(`${where} is damaged: check the object by hand, then remove it`);
  return record as T;
}
