import { neededKinds } from "../../core/admission/needs.ts";
import type { Objects } from "../../core/kube/objects.ts";
import { hasExternalEtcd, isWanted, KUBEADM_CONFIG } from "../../core/snapshot/extras.ts";
import { enforcesPodSecurity, isNeeded, shrink, type PlanKind } from "../../core/snapshot/shrink.ts";
import { losses, type ClusterState } from "../../core/snapshot/state.ts";
import { OptionalReads, unlessForbidden } from "../shared/optional.ts";
import { readCustom } from "./read-custom.ts";
import type { Context } from "../../ports.ts";

type Optional = keyof typeof losses;

/** Reads all that the plan needs, in pages, and keeps only that of each object. */
export async function readCluster(context: Context): Promise<ClusterState> {
  const { read, clock, progress } = context;
  progress({ headline: "reading the cluster", waiting: [] });
  const takenAt = new Date(clock.now()).toISOString();
  const optional = new OptionalReads();
  const enforcing = new Set<string | undefined>();
  const list = <K extends PlanKind>(kind: K): Promise<Objects[K][]> =>
    read.list(kind, { metadataOnly: neededKinds.some((one) => one === kind) }, (item) =>
      isNeeded(kind, item) ? shrink(kind, item, enforcing.has(item.metadata.namespace)) : undefined,
    );
  const objects: ClusterState["objects"] = {};
  const readAll = (kinds: Optional[]): Promise<unknown> =>
    Promise.all(
      kinds.map(async (kind) =>
        Object.assign(objects, { [kind]: await optional.attempt(kind, losses[kind], () => list(kind)) }),
      ),
    );

  await readAll(["Namespace"]);
  for (const one of objects.Namespace ?? []) if (enforcesPodSecurity(one)) enforcing.add(one.metadata.name);
  const [nodes, pods, version, kubeadm, { custom, findings: unreadCustom }] = await Promise.all([
    list("Node"),
    list("Pod"),
    read.fetch<{ gitVersion?: string }>(["version"]).catch(unlessForbidden),
    read.get("ConfigMap", KUBEADM_CONFIG).catch(unlessForbidden),
    readCustom(context),
    readAll(
      (Object.keys(losses) as Optional[]).filter((kind) => kind !== "Namespace" && !(kind in isWanted)),
    ),
  ]);
  objects.Pod = pods;
  await readAll(
    (Object.keys(isWanted) as (keyof typeof isWanted)[]).filter((kind) => isWanted[kind](objects)),
  );

  const findings = [...optional.findings, ...unreadCustom].sort((a, b) =>
    a.object.kind.localeCompare(b.object.kind),
  );
  return {
    nodes,
    objects,
    custom,
    externalEtcd: kubeadm && hasExternalEtcd(kubeadm),
    forbidden: findings.map(({ object }) => object.kind) as ClusterState["forbidden"],
    serverVersion: version?.gitVersion,
    takenAt,
    findings,
  };
}
