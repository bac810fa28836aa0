import type { LabelSelector, Pod } from "../kube/objects.ts";
import type { PodPolicy } from "./pod-rules.ts";
import { matches } from "../kube/selector.ts";

export interface DrainPolicy extends PodPolicy {
  order?: "priority" | LabelSelector[];
}

/** Pods of a lower rank have gone before those of a higher one are evicted. */
export function rankOf(pod: Pod, { order }: DrainPolicy): number {
  if (!order) return 0;
  if (order === "priority") return pod.spec?.priority ?? 0;
  const index = order.findIndex((selector) => matches(selector, pod.metadata.labels));
  return index < 0 ? order.length : index;
}
