import { isReady, type Claim, type KubeEvent, type Pod } from "../../core/kube/objects.ts";
import { claimNamesOf } from "../../core/kube/pods.ts";
import { claimsByPath } from "../../core/storage/volumes/reclaim.ts";
import type { Evidence } from "../../core/workloads/diagnosis.ts";
import { EventLog } from "../../core/workloads/events.ts";
import type { OptionalReads } from "../shared/optional.ts";
import type { Context } from "../../ports.ts";

const LOSS = "a cause may be missing";

/** The events of these namespaces, and the claims of those of these pods that are not ready. */
export async function readEvidence(
  { read }: Context,
  namespaces: string[],
  pods: Pod[],
  optional: OptionalReads,
): Promise<Evidence> {
  const claiming = pods.filter((pod) => !isReady(pod) && claimNamesOf(pod).length > 0);
  const inEach = async <T>(
    all: (string | undefined)[],
    list: (namespace?: string) => Promise<T[]>,
  ): Promise<T[]> => (await Promise.all([...new Set(all)].map(list))).flat();

  const [events, claims] = await Promise.all([
    optional.attempt("Event", LOSS, () =>
      inEach<KubeEvent>(namespaces, (namespace) => read.list("Event", { namespace })),
    ),
    optional.attempt("PersistentVolumeClaim", LOSS, () =>
      inEach<Claim>(
        claiming.map((pod) => pod.metadata.namespace),
        (namespace) => read.list("PersistentVolumeClaim", { namespace }),
      ),
    ),
  ]);
  return {
    events: new EventLog(events),
    claims: claims && claimsByPath(claims),
  };
}
