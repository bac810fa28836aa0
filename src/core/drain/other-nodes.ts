import type { Node, Pod, Volume } from "../kube/objects.ts";
import { meetsNodeTerms, selectsNode, untoleratedTaint } from "../plan/scheduler/could-host.ts";
import { reachOf } from "../plan/scheduler/node-sets.ts";

/** Whether a node other than its own has the labels, and only the taints, that a pod and these volumes allow. */
export function isOtherNodeFor({ spec }: Pod, node: Node, volumes: Volume[] = []): boolean {
  return (
    node.metadata.name !== spec?.nodeName &&
    selectsNode(spec, node) &&
    volumes.flatMap(reachOf).every((terms) => meetsNodeTerms(terms, node)) &&
    !untoleratedTaint(spec, node)
  );
}
