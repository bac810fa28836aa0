import { distance } from "fastest-levenshtein";

/** The closest valid name, if any is close. A name that contains the other counts as `partial` edits away. */
export function nearest(given: string, valid: Iterable<string>, partial = Infinity): string | undefined {
  let best: string | undefined;
  let least = Math.max(2, Math.floor(given.length / 3)) + 1;
  for (const name of valid) {
    const [a, b] = [given.toLowerCase(), name.toLowerCase()];
    const related = Math.min(a.length, b.length) > 3 && (a.includes(b) || b.includes(a));
    const away = Math.min(distance(a, b), related ? partial : Infinity);
    if (away < least) [best, least] = [name, away];
  }
  return best;
}

/** "; did you mean X?" for the closest valid name, or nothing where none is close. */
export function didYouMean(given: string, valid: Iterable<string>): string {
  const best = nearest(given, valid, 2.5);
  return best === undefined ? "" : `; did you mean ${best}?`;
}
