import { podFinding, type Finding } from "../findings/finding.ts";
import type { Remedy } from "../findings/remedy.ts";
import { isReady, type Node, type Pod } from "../kube/objects.ts";
import { isFinished, isTerminating } from "../kube/pods.ts";
import { listed } from "../text.ts";
import type { PodPolicy } from "./pod-rules.ts";

/** Finalizers that Kubernetes itself takes off. */
const passing = ["batch.kubernetes.io/job-tracking", "foregroundDeletion", "orphan"];
const OVERDUE_MS = 60_000;

function stuck(pod: Pod, message: string, remedy: Remedy): Finding {
  return podFinding("error", "StuckTerminating", pod, message, remedy);
}

export function deadNodeFinding(pod: Pod, node: Node): Finding {
  return stuck(
    pod,
    `${node.metadata.name} is not Ready, so no kubelet confirms that the pod has stopped`,
    "bring the node back; if it is off for good, taint it node.kubernetes.io/out-of-service:NoExecute",
  );
}

export function holdersOf({ metadata }: Pod): string[] {
  return metadata.finalizers?.filter((name) => !passing.includes(name)) ?? [];
}

export function finalizerFinding(pod: Pod, finalizers: string[]): Finding {
  const message = `it is terminating, and held by the finalizer ${listed(finalizers)}`;
  return stuck(pod, message, "check the controller that owns the finalizer");
}

/** What keeps a pod from ending once its eviction is accepted. */
export function terminationFinding(
  pod: Pod,
  node: Node | undefined,
  policy: PodPolicy,
  now: number,
): Finding | undefined {
  const { deletionTimestamp } = pod.metadata;
  const holders = holdersOf(pod);
  if (holders.length > 0 && isTerminating(pod)) return finalizerFinding(pod, holders);
  const needsKubelet = policy.gracePeriod !== 0;
  if (needsKubelet && node && !isReady(node) && !isFinished(pod)) return deadNodeFinding(pod, node);
  if (holders.length > 0) {
    const message = `it will not go until the finalizer ${listed(holders)} is taken off`;
    return podFinding(
      "warning",
      "StuckTerminating",
      pod,
      message,
      "check that the controller that owns the finalizer runs",
    );
  }
  if (!needsKubelet || !deletionTimestamp || !(now - Date.parse(deletionTimestamp) > OVERDUE_MS))
    return undefined;
  return stuck(pod, `it should have gone at ${deletionTimestamp}`, [
    "find out what its kubelet waits for, or ",
    { set: "skip_wait_for_delete_timeout", to: OVERDUE_MS / 1000 },
  ]);
}
