import { setTimeout as sleep } from "node:timers/promises";
import type { Manifest } from "../sandbox/api.ts";
import { Informer } from "../sandbox/informer.ts";
import type { Cluster } from "./cluster.ts";
import type { WorkloadOptions } from "./manifests.ts";

/** A Job that cannot be retried, and that a roll is sure to meet: it ends `afterMs` after its node is cordoned. */
export async function workingJob(
  cluster: Cluster,
  afterMs: number,
  options: WorkloadOptions,
): Promise<Manifest> {
  const job = await cluster.job({ ...options, spec: { backoffLimit: 0 } });
  const [pod] = await cluster.podsOf(job);
  const finish = async (): Promise<void> => {
    await sleep(afterMs);
    // The pod is gone if it was evicted.
    await cluster.behave(pod!, { finishes: { phase: "Succeeded" } }).catch(() => undefined);
  };
  const node = new Informer(cluster.api, `/api/v1/nodes?fieldSelector=metadata.name%3D${pod!.spec.nodeName}`);
  await node.start((now, before) => now?.spec.unschedulable && !before?.spec.unschedulable && void finish());
  cluster.onClose(() => node.stop());
  return job;
}
