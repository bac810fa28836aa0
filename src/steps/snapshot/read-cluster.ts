import { hasStatus } from "../../core/errors.ts";
import type { Objects } from "../../core/kube/objects.ts";
import { isNeeded, shrink, type PlanKind } from "../../core/snapshot/shrink.ts";
import { losses, type ClusterState } from "../../core/snapshot/state.ts";
import { OptionalReads } from "../shared/optional.ts";
import type { Context } from "../../ports.ts";

/** Reads all that the plan needs, in pages, and keeps only that of each object. */
export async function readCluster({ read, clock, progress }: Context): Promise<ClusterState> {
  progress({ headline: "reading the cluster", waiting: [] });
  const takenAt = new Date(clock.now()).toISOString();
  const optional = new OptionalReads();
  const list = <K extends PlanKind>(kind: K): Promise<Objects[K][]> =>
    read.list(kind, {}, (item) => (isNeeded(kind, item) ? shrink(kind, item) : undefined));
  const kinds = Object.keys(losses) as (keyof typeof losses)[];

  const [nodes, pods, version, ...others] = await Promise.all([
    list("Node"),
    list("Pod"),
    read.fetch<{ gitVersion?: string }>(["version"]).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    }),
    ...kinds.map((kind) => optional.attempt(kind, losses[kind], () => list(kind))),
  ]);
  const objects = { Pod: pods, ...Object.fromEntries(kinds.map((kind, index) => [kind, others[index]])) };
  const findings = optional.findings.sort((a, b) => a.object.kind.localeCompare(b.object.kind));
  return { nodes, objects, serverVersion: version?.gitVersion, takenAt, findings };
}
