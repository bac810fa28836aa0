import { setTimeout as sleep } from "node:timers/promises";
import { ignoring } from "../sandbox/api.ts";
import type { Cluster } from "../support/cluster.ts";

const STALE_AFTER_MS = 5000;
const LONG_AGO = "2000-01-01T00:00:00Z";

/**
 * A budget lists the pods being evicted by name. If a StatefulSet's pod is back before the controller has seen
 * it go, the entry holds the budget shut for two minutes. This backdates such entries until `signal` aborts,
 * so that the soak need not sit those minutes out, and returns how many there were.
 */
export async function expireStaleEntries(cluster: Cluster, signal: AbortSignal): Promise<number> {
  let expired = 0;
  while (await sleep(2000, true, { signal }).catch(() => false)) {
    for (const budget of await cluster.list("PodDisruptionBudget")) {
      const stale = Object.entries<string>(budget.status.disruptedPods ?? {}).filter(
        ([, since]) => since !== LONG_AGO && Date.now() - Date.parse(since) > STALE_AFTER_MS,
      );
      if (stale.length === 0) continue;
      const disruptedPods = Object.fromEntries(stale.map(([name]) => [name, LONG_AGO]));
      const patch = {
        metadata: { resourceVersion: budget.metadata.resourceVersion },
        status: { disruptedPods },
      };
      if (await cluster.api.patch(`${cluster.pathOf(budget)}/status`, patch).catch(ignoring(404, 409)))
        expired++;
    }
  }
  return expired;
}
