import { neededKinds } from "../admission/needs.ts";
import { finding, type Finding } from "../findings/finding.ts";
import { resources } from "../kube/objects.ts";
import { controllerOf, isDaemon, workloadOf } from "../kube/pods.ts";
import { requiredPeerTerms } from "../plan/scheduler/peers.ts";
import { customKinds, customLoss, customTitle } from "./custom.ts";
import { isNamed, isWanted } from "./extras.ts";
import { losses, type ClusterState } from "./state.ts";

/**
 * What a file lacks. kubectl leaves no trace of a kind of which there are none, so a kind is missed only
 * where it could matter. `header` is that of slipway's own snapshot.
 */
export function missingKinds(
  { objects, custom }: Pick<ClusterState, "objects" | "custom">,
  header: Pick<ClusterState, "forbidden"> | undefined,
): Finding[] {
  const pods = objects.Pod ?? [];
  const forbidden = header?.forbidden ?? [];
  const owns = (kind: string) => (): boolean =>
    pods.some((pod) => workloadOf(pod)?.kind === kind && !controllerOf(pod)?.apiVersion?.includes("."));
  const matters: Partial<Record<keyof typeof losses, () => boolean>> = {
    PodDisruptionBudget: () => true,
    Deployment: owns("Deployment"),
    ReplicaSet: owns("ReplicaSet"),
    ReplicationController: owns("ReplicationController"),
    StatefulSet: owns("StatefulSet"),
    DaemonSet: () => pods.some(isDaemon),
    PersistentVolumeClaim: () =>
      pods.some(({ spec }) => spec?.volumes?.some((volume) => volume.persistentVolumeClaim)),
    PersistentVolume: () => objects.PersistentVolumeClaim?.some(({ spec }) => spec?.volumeName) ?? false,
    Namespace: () =>
      pods.some(({ spec }) =>
        [...requiredPeerTerms(spec, "podAffinity"), ...requiredPeerTerms(spec, "podAntiAffinity")].some(
          (term) => term.namespaceSelector,
        ),
      ),
    Job: () => isWanted.Job(objects),
    // Every cluster has one, the API server's own.
    Service: () => true,
    ...Object.fromEntries(neededKinds.map((kind) => [kind, () => isNamed(kind, objects)])),
  };
  // Only the VM says whether it can migrate, and its pod shows that there is one.
  const isMissed = (kind: string): boolean =>
    kind === "VirtualMachineInstance" &&
    !custom?.[kind] &&
    pods.some((pod) => controllerOf(pod)?.kind === kind);
  const lacks = (kind: string, plural: string, loss: string): Finding => {
    const remedy = header
      ? `take the snapshot with an account that may list ${plural}`
      : `if the cluster has any, add ${plural} to the dump`;
    const message = `the snapshot has no ${plural}, so ${loss}`;
    return finding("warning", "NotChecked", { kind, name: "*" }, message, remedy);
  };
  return [
    ...(Object.keys(losses) as (keyof typeof losses)[])
      .filter((kind) => !objects[kind] && (matters[kind]?.() ?? forbidden.includes(kind)))
      .map((kind) => lacks(kind, resources[kind].plural, losses[kind])),
    ...customKinds
      .filter((kind) => forbidden.includes(kind) || isMissed(kind))
      .map((kind) => lacks(kind, customTitle(kind), customLoss(kind))),
  ];
}

/** A snapshot that knows nothing of PriorityClasses also lacks the fields that came with them. */
export function olderSnapshot(header: { kinds?: string[]; forbidden?: string[] } | undefined): Finding[] {
  if (!header?.kinds || [...header.kinds, ...(header.forbidden ?? [])].includes("PriorityClass")) return [];
  const message =
    "an older slipway took it, so data on the hosts, Services and load balancers were not checked";
  return [finding("warning", "NotChecked", { kind: "Snapshot", name: "*" }, message, "take it again")];
}
