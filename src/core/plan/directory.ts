import { pathOf, type Claim, type Metadata, type Objects, type Pod, type Volume } from "../kube/objects.ts";
import { controllerOf, type WorkloadRef } from "../kube/pods.ts";
import { memo } from "./scheduler/memo.ts";
import type { Labels } from "../kube/selector.ts";
import type { ClusterState } from "../snapshot/state.ts";

type Listed = keyof ClusterState["objects"];
const scalable = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"] as const;
type Scalable = (typeof scalable)[number];

/** Follows the references between a state's objects. */
export class Directory {
  readonly #byPath = new Map<Listed, Map<string, unknown>>();
  readonly #autoscaled: Set<string>;

  constructor(private readonly objects: ClusterState["objects"]) {
    this.#autoscaled = new Set(
      objects.HorizontalPodAutoscaler?.map(
        ({ metadata, spec }) =>
          `${spec?.scaleTargetRef?.kind} ${metadata.namespace}/${spec?.scaleTargetRef?.name}`,
      ),
    );
  }

  get<K extends Listed>(kind: K, address: { namespace?: string; name: string }): Objects[K] | undefined {
    const index = memo(this.#byPath, kind, () => {
      const all: { metadata: Metadata }[] = this.objects[kind] ?? [];
      return new Map(all.map((object) => [pathOf(object.metadata), object]));
    });
    return index.get(pathOf(address)) as Objects[K] | undefined;
  }

  /** Undefined for a custom kind, also one that borrows a built-in kind's name. */
  owner(ref: WorkloadRef): Objects[Scalable] | undefined {
    const kind = scalable.find((one) => one === ref.kind);
    return kind && !ref.apiVersion?.includes(".") ? this.get(kind, ref) : undefined;
  }

  isAutoscaled(ref: WorkloadRef): boolean {
    return this.#autoscaled.has(`${ref.kind} ${pathOf(ref)}`);
  }

  /** The claims that outlive a pod: an ephemeral volume's is made anew for its replacement. */
  claimNamesOf(pod: Pod): string[] {
    return pod.spec?.volumes?.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []) ?? [];
  }

  claim({ metadata: { namespace } }: Pod, name: string): Claim | undefined {
    return this.get("PersistentVolumeClaim", { namespace, name });
  }

  claimsOf(pod: Pod): Claim[] {
    return this.claimNamesOf(pod).flatMap((name) => this.claim(pod, name) ?? []);
  }

  volumeOf(claim: Claim | undefined): Volume | undefined {
    const name = claim?.spec?.volumeName;
    return name ? this.get("PersistentVolume", { name }) : undefined;
  }

  readonly volumesOf = (pod: Pod): Volume[] =>
    this.claimsOf(pod).flatMap((claim) => this.volumeOf(claim) ?? []);

  readonly namespaceLabels = (name: string): Labels =>
    this.get("Namespace", { name })?.metadata.labels ?? { "kubernetes.io/metadata.name": name };

  readonly isOrphan = (pod: Pod): boolean =>
    this.objects.DaemonSet !== undefined &&
    !this.get("DaemonSet", { namespace: pod.metadata.namespace, name: controllerOf(pod)?.name ?? "" });
}
