import { isReady, type Node, type PodSpec, type Taint } from "../../kube/objects.ts";
import { CORDON_TAINT, tolerates } from "../../kube/pods.ts";
import { matches, meets, type Requirement } from "../../kube/selector.ts";

export interface NodeTerm {
  matchExpressions?: Requirement[];
  matchFields?: Requirement[];
}

export function requiredNodeTerms(spec: PodSpec | undefined): NodeTerm[] | undefined {
  return spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

/** Any one term will do. An empty term matches no node. */
export function meetsNodeTerms(terms: NodeTerm[], { metadata }: Node): boolean {
  return terms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((requirement) => meets(requirement, metadata.labels)) &&
      matchFields.every((requirement) => meets(requirement, { "metadata.name": metadata.name })),
  );
}

/** By node selector and required node affinity. */
export function selectsNode(spec: PodSpec | undefined, node: Node): boolean {
  const terms = requiredNodeTerms(spec);
  return (
    matches({ matchLabels: spec?.nodeSelector }, node.metadata.labels) &&
    (!terms || meetsNodeTerms(terms, node))
  );
}

/** The cordon's own taint is left out: `spec.unschedulable` says the same, and says it sooner. */
export function untoleratedTaint(spec: PodSpec | undefined, node: Node): Taint | undefined {
  return node.spec?.taints?.find(
    (taint) =>
      taint.effect !== "PreferNoSchedule" && taint.key !== CORDON_TAINT.key && !tolerates(spec, taint),
  );
}

/** Whether a new pod could run on the node, if there were room. The spec's own `nodeName` is not looked at. */
export function couldHost(spec: PodSpec | undefined, node: Node): boolean {
  return (
    isReady(node) &&
    (!node.spec?.unschedulable || tolerates(spec, CORDON_TAINT)) &&
    selectsNode(spec, node) &&
    !untoleratedTaint(spec, node)
  );
}
