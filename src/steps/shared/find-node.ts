import { InputError } from "../../core/errors.ts";
import { NodeDirectory } from "../../core/kube/node-names.ts";
import type { Node } from "../../core/kube/objects.ts";
import type { Context } from "../../ports.ts";

/** By name, hostname label or address. Only a name that is not the node's own costs a list. */
export async function findNode({ read }: Context, name: string): Promise<Node> {
  const couldBeOwn = /^[a-z0-9][a-z0-9.-]*$/.test(name);
  const node = couldBeOwn ? await read.get("Node", { name }) : undefined;
  return node ?? new NodeDirectory(await read.list("Node")).require(name);
}

/** All of the named nodes or an error, so that a misspelt name leaves the others untouched. */
export async function findNodes(context: Context, names: string[] = [], selector?: string): Promise<Node[]> {
  if (selector === undefined) {
    if (names.length === 0) throw new InputError("the list of nodes is empty");
    const nodes = await Promise.all(names.map((name) => findNode(context, name)));
    return [...new Map(nodes.map((node) => [node.metadata.uid, node])).values()];
  }
  const nodes = await context.read.list("Node", { labelSelector: selector });
  if (nodes.length === 0) throw new InputError(`no node matches the selector "${selector}"`);
  return nodes;
}
