import type { Node, Pod } from "../../kube/objects.ts";
import { controllerOf, isHealthy } from "../../kube/pods.ts";
import { groupBy } from "../../text.ts";
import { requiredNodeTerms } from "./could-host.ts";

export const OS_LABEL = "kubernetes.io/os";

export function systemOf({ metadata }: Node): string | undefined {
  return metadata.labels?.[OS_LABEL];
}

/**
 * In a mixed cluster, the one operating system that each pod's image is known to run on. A pod has none where its
 * affinity chooses the systems, or where its controller has ready pods on several.
 */
export function systemsOf(nodes: Node[], pods: Pod[]): Map<Pod, string> {
  const systems = new Map<Pod, string>();
  if (new Set(nodes.flatMap((node) => systemOf(node) ?? [])).size < 2) return systems;
  const byNode = new Map(nodes.map((node) => [node.metadata.name, systemOf(node)]));
  const chooses = ({ spec }: Pod): boolean | undefined =>
    requiredNodeTerms(spec)?.some((term) => term.matchExpressions?.some(({ key }) => key === OS_LABEL));
  const families = groupBy(
    pods,
    (pod) => `${pod.metadata.namespace}/${(controllerOf(pod) ?? pod.metadata).name}`,
  );
  for (const family of families.values()) {
    const [system, other] = new Set(
      family.filter(isHealthy).map(({ spec }) => byNode.get(spec?.nodeName ?? "")),
    );
    if (system && !other) for (const pod of family) if (!chooses(pod)) systems.set(pod, system);
  }
  return systems;
}
