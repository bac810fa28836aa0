type Tree = Record<string, unknown>;

/**
 * `value`, with each part that equals the same part of `earlier` replaced by that one. Replicas follow each other
 * in a list and are nearly alike, so this saves most of their memory. Neither may be changed afterwards.
 */
export function sharing<T>(value: T, earlier: unknown): T {
  if (value === earlier) return earlier as T;
  if (typeof value !== "object" || typeof earlier !== "object" || !value || !earlier) return value;
  if (Array.isArray(value) !== Array.isArray(earlier)) return value;
  const [own, other] = [value as Tree, earlier as Tree];
  const keys = Object.keys(own);
  let isSame = keys.length === Object.keys(other).length;
  for (const key of keys) {
    const isThere = Object.hasOwn(other, key);
    if (isThere) own[key] = sharing(own[key], other[key]);
    isSame &&= isThere && own[key] === other[key];
  }
  return isSame ? (earlier as T) : value;
}
