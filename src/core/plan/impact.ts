import { runsToCompletion } from "../drain/jobs.ts";
import type { Surged } from "../drain/report.ts";
import type { ObjectRef } from "../kube/objects.ts";
import { ownerOf } from "../kube/pods.ts";
import { groupBy } from "../text.ts";
import type { DarkService } from "./dark-services.ts";
import type { Model } from "./model.ts";
import type { Trouble } from "./simulate/trouble.ts";

/** What a roll does to the cluster's workloads. */
export interface Impact {
  /** `pods` is how many of today's pods are evicted. */
  restarts: (ObjectRef & { pods: number; replicas?: number })[];
  losses: { pod: { namespace: string; name: string }; workload?: ObjectRef; node: string; what: string }[];
  jobs: { namespace: string; name: string; node: string; waits: boolean; may_stop: boolean }[];
  surges: Surged[];
  /** Absent where Services were not read. */
  dark_services?: DarkService[];
}

/** `troubles` are those of the expected world. */
export function impactOf({ replicas, rolled, around }: Model, troubles: Trouble[]): Impact {
  const evicted = replicas.filter(
    ({ pod, verdict }) => verdict.when !== "stays" && rolled.has(pod.spec?.nodeName ?? ""),
  );
  const surged = new Set(
    troubles.flatMap(({ kind, replica }) => (kind === "surged" && replica.workload) || []),
  );
  return {
    restarts: [...groupBy(evicted, ({ workload }) => workload)].flatMap(([workload, pods]) => {
      if (!workload) return [];
      const { kind, namespace, name } = workload.ref;
      return {
        kind,
        namespace,
        name,
        pods: pods.length,
        replicas: around.owner(workload.ref)?.spec?.replicas,
      };
    }),
    losses: evicted.flatMap(({ pod, losses }) =>
      losses.map(({ what, finding }) => ({
        pod: { namespace: pod.metadata.namespace ?? "", name: pod.metadata.name },
        workload: finding.workload,
        node: pod.spec?.nodeName ?? "",
        what,
      })),
    ),
    jobs: evicted
      .filter(({ pod }) => runsToCompletion(pod))
      .map(({ pod, verdict }) => ({
        namespace: pod.metadata.namespace ?? "",
        name: (ownerOf(pod) ?? pod.metadata).name,
        node: pod.spec?.nodeName ?? "",
        waits: verdict.waitSeconds !== undefined,
        may_stop: verdict.mayStop ?? false,
      })),
    surges: [...surged].map(({ ref }) => {
      const from = around.owner(ref)?.spec?.replicas ?? 1;
      return { namespace: ref.namespace, name: ref.name, from, to: from + 1 };
    }),
  };
}
