import type { Pod, Webhook } from "../kube/objects.ts";
import { matches, type Labels } from "../kube/selector.ts";

const has = (list: string[] | undefined, ...wanted: string[]): boolean =>
  list?.some((one) => one === "*" || wanted.includes(one)) ?? false;

export function hearsOfNewPods({ rules = [] }: Webhook): boolean {
  return rules.some(
    ({ apiGroups, apiVersions, operations, resources, scope }) =>
      has(apiGroups, "") &&
      has(apiVersions, "v1") &&
      has(operations, "CREATE") &&
      has(resources, "pods", "pods/*", "*/*") &&
      scope !== "Cluster",
  );
}

const NAME_LABEL = "kubernetes.io/metadata.name";

/**
 * Whether a webhook that hears of new pods is asked about one like this. "maybe" where that depends on its
 * matchConditions, or on the labels of a namespace that was not read.
 */
export function isAskedAbout(
  webhook: Webhook,
  { metadata }: Pod,
  namespaceLabels: Labels,
): "yes" | "no" | "maybe" {
  const { objectSelector = {}, namespaceSelector = {}, matchConditions = [] } = webhook;
  const labels = { ...namespaceLabels, [NAME_LABEL]: metadata.namespace ?? "default" };
  if (!matches(objectSelector, metadata.labels) || !matches(namespaceSelector, labels)) return "no";
  const restsOnUnread =
    !namespaceLabels && namespaceSelector.matchExpressions?.some(({ key }) => key !== NAME_LABEL);
  return restsOnUnread || matchConditions.length > 0 ? "maybe" : "yes";
}
