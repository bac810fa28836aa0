import { ApiError, hasStatus } from "../../core/errors.ts";
import { goneError } from "../../core/kube/cordon.ts";
import type { Kind, Node, Objects } from "../../core/kube/objects.ts";
import type { Context } from "../../ports.ts";

/** The object has changed or gone since it was read. A webhook may borrow these statuses for a lasting no. */
export function isStaleWrite(error: unknown): error is ApiError {
  return hasStatus(error, 404, 409) && !error.message.includes("admission webhook");
}

/**
 * Patches an object on the strength of what it holds. If someone else writes first, or a reply is lost,
 * `decide` is asked again about the object as it then is; it returns nothing where nothing is left to do.
 * Resolves with the object, or undefined once it is deleted.
 */
export async function update<K extends Kind>(
  { read, write }: Context,
  kind: K,
  known: Objects[K],
  decide: (object: Objects[K]) => object | undefined,
): Promise<Objects[K] | undefined> {
  let object: Objects[K] | undefined = known;
  while (object?.metadata.uid === known.metadata.uid) {
    const patch = decide(object);
    if (!patch) return object;
    try {
      return await write.patch(kind, object, patch);
    } catch (error) {
      if (!isStaleWrite(error)) throw error;
    }
    object = await read.get(kind, known.metadata);
  }
  return undefined;
}

export async function updateNode(
  context: Context,
  node: Node,
  decide: (node: Node) => object | undefined,
): Promise<Node> {
  const updated = await update(context, "Node", node, decide);
  if (!updated) throw goneError(node.metadata.name);
  return updated;
}
