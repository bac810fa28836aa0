import { pathOf } from "../kube/objects.ts";

/** A pattern is NAMESPACE/NAME, or a bare NAME for a cluster-wide object. A star matches any text. */

export function matchesPattern(pattern: string, object: { namespace?: string; name: string }): boolean {
  const path = pathOf(object);
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined) return path === pattern;
  if (!path.startsWith(first)) return false;
  let from = first.length;
  for (const piece of pieces) {
    const at = path.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return path.length - last.length >= from && path.endsWith(last);
}
