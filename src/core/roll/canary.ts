import type { Pod } from "../kube/objects.ts";
import { isActive, isHealthy, isUnschedulable, workloadOf } from "../kube/pods.ts";
import { groupBy } from "../text.ts";
import { keyOf, type WorkloadState } from "../workloads/state.ts";

/** What the pods that replace a wave's have yet to show about the upgraded nodes. */
export interface Proof {
  /** On an upgraded node and not ready, beyond as many as their workload had unready before. */
  unready: { pod: Pod; workload: WorkloadState }[];
  /** Workloads with a replacement that is not yet created, or not yet seen by the scheduler. */
  unplaced: WorkloadState[];
}

export function proofFrom(pods: Pod[], before: WorkloadState[], upgraded: ReadonlySet<string>): Proof {
  const byWorkload = groupBy(pods.filter(isActive), (pod) => {
    const workload = workloadOf(pod);
    return workload && keyOf(workload);
  });
  const proof: Proof = { unready: [], unplaced: [] };
  for (const [key, [workload]] of groupBy(before, keyOf)) {
    const own: Pod[] = byWorkload.get(key) ?? [];
    if (own.filter(isHealthy).length >= workload.ready) continue;
    const unready = own.filter((pod) => !isHealthy(pod) && upgraded.has(pod.spec?.nodeName ?? ""));
    if (unready.length > workload.desired - workload.ready)
      proof.unready.push(...unready.map((pod) => ({ pod, workload })));
    if (own.filter((pod) => pod.spec?.nodeName || isUnschedulable(pod)).length < workload.ready)
      proof.unplaced.push(workload);
  }
  return proof;
}
