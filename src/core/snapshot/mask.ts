import { isMapping } from "../kube/objects.ts";
import { memo } from "../plan/scheduler/memo.ts";
import { isQuantity } from "../plan/scheduler/requests.ts";

/** Copies the parts of a value that are wanted, and checks their types. Whatever is not named is left behind. */
export type Mask = (value: unknown) => unknown;

/** A field of the wrong type. It never quotes the value, which may be a secret. */
export class Misshapen extends Error {
  readonly path: string[] = [];
}

function expected(what: string): never {
  throw new Misshapen(`should be ${what}`);
}

function within(key: string, mask: Mask, value: unknown): unknown {
  try {
    return mask(value);
  } catch (error) {
    if (error instanceof Misshapen) error.path.unshift(key);
    throw error;
  }
}

/** YAML reads an unquoted 1 or true as other than text. */
export const text = (value: unknown): string =>
  typeof value === "object" ? expected("text") : String(value);
export const flag: Mask = (value) => (typeof value === "boolean" ? value : expected("true or false"));
export const whole: Mask = (value) => (Number.isInteger(value) ? value : expected("a whole number"));
export const quantity: Mask = (value) =>
  isQuantity(text(value)) ? text(value) : expected("a quantity, such as 500m or 2Gi");
export const amount: Mask = (value) =>
  Number.isInteger(value) || /^\d+%$/.test(text(value)) ? value : expected("a whole number or a percentage");
const folded = (word: string): string => word.normalize("NFKC").replace(/\W/g, "").toLowerCase();

/** One of Kubernetes' own words. A misspelling is refused; a word from a newer Kubernetes is let through. */
export function oneOf(...words: string[]): (value: unknown) => string {
  const meanings = new Map(words.map((word) => [word, word]));
  return (value) => {
    const given = text(value);
    const meant = memo(meanings, given, () => words.find((word) => folded(word) === folded(given)) ?? given);
    return meant === given ? meant : expected(`spelt ${meant}`);
  };
}

/** Only that the field is there. */
export const present: Mask = () => ({});

export function listOf(mask: Mask, keep: (item: never) => boolean = () => true): Mask {
  return (value) => {
    if (!Array.isArray(value)) return expected("a list");
    const all = value.map((item, index) => within(String(index), mask, item));
    // filter leaves room for 17 items in each list, which is most of a small pod's memory.
    return all.every(keep as () => boolean) ? all : all.filter(keep as () => boolean).slice();
  };
}

export function mapOf(mask: Mask): Mask {
  return (value) => {
    if (!isMapping(value)) return expected("a mapping");
    const copy: Record<string, unknown> = {};
    // In one order, so that the plan does not depend on how a file was written.
    for (const key of Object.keys(value).sort()) copy[key] = within(key, mask, value[key] ?? "");
    return copy;
  };
}

export function fields(masks: Record<string, Mask>, required: string[] = []): Mask {
  const entries = Object.entries(masks);
  return (value) => {
    if (!isMapping(value)) return expected("a mapping");
    for (const key of required) if (value[key] == null) within(key, () => expected("there"), undefined);
    const copy: Record<string, unknown> = {};
    for (const [key, mask] of entries) {
      const kept = value[key] == null ? undefined : within(key, mask, value[key]);
      if (kept !== undefined) copy[key] = kept;
    }
    return copy;
  };
}

/** Leaves out a list or a mapping that the mask has emptied. */
export function unlessEmpty(mask: Mask): Mask {
  return (value) => {
    const kept = mask(value) as object;
    return isEmpty(kept) ? undefined : kept;
  };
}

export function isEmpty(value: object): boolean {
  return Object.keys(value).length === 0;
}
