import type { Node, Pod } from "../kube/objects.ts";
import { selectsNode, untoleratedTaint } from "../plan/scheduler/could-host.ts";

/** Whether a node other than its own has the labels, and only the taints, that a pod allows. */
export function isOtherNodeFor({ spec }: Pod, node: Node): boolean {
  return node.metadata.name !== spec?.nodeName && selectsNode(spec, node) && !untoleratedTaint(spec, node);
}
