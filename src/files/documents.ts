import { InputError } from "../core/errors.ts";

/**
 * The documents of a JSON or YAML text, without the empty ones. `what` names the text in errors, which never
 * quote it: it may hold secrets. A key that is repeated in YAML is an error, unless `lastKeyWins`.
 */
export async function parseDocuments(
  text: string,
  what: string,
  { lastKeyWins = false, firstLine = 1 } = {},
): Promise<unknown[]> {
  const { loadAll, CORE_SCHEMA, mergeTag, YAMLException } = await import("js-yaml");
  let documents: unknown[];
  try {
    documents = loadAll(text, {
      schema: CORE_SCHEMA.withTags(mergeTag),
      json: lastKeyWins,
      maxTotalMergeKeys: 10_000 + text.length,
    });
  } catch (error) {
    const { mark, reason } = error instanceof YAMLException ? error : { mark: undefined, reason: "" };
    const place = mark ? ` at line ${mark.line + firstLine}, column ${mark.column + 1}` : "";
    throw new InputError(`${what} is not valid YAML or JSON${place}${withoutQuotations(reason)}`);
  }
  if (text.includes("*") && expandedSize(documents, new Map()) > 100_000 + 10 * text.length) {
    throw new InputError(`${what} has YAML aliases that refer to themselves or expand beyond all reason`);
  }
  return documents.filter((document) => document !== null && document !== undefined);
}

/** The parser quotes the text only where it names an alias or a tag. */
function withoutQuotations(reason: string): string {
  if (/alias/.test(reason)) return ": a bad alias (quote a value that starts with *)";
  if (/\btag\b/.test(reason)) return ": a bad tag (quote a value that starts with !)";
  return reason && `: ${reason}`;
}

/** How many values a walk would visit. Each shared one is measured once, so a bomb costs nothing. */
function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value !== "object" || value === null) return 1;
  const known = sizes.get(value);
  if (known !== undefined) return known;
  sizes.set(value, Infinity);
  let size = 1;
  for (const child of Object.values(value)) size += expandedSize(child, sizes);
  sizes.set(value, size);
  return size;
}
