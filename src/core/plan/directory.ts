import { needsOf, type Need } from "../admission/needs.ts";
import { Quotas } from "../admission/quota.ts";
import { replacementOf, templateFor } from "../admission/replacement.ts";
import {
  type Claim,
  type Metadata,
  type Node,
  type Objects,
  type Pod,
  type PodSpec,
  type Volume,
} from "../kube/objects.ts";
import { claimNamesOf, controllerOf, workloadOf, type WorkloadRef } from "../kube/pods.ts";
import { memo } from "./scheduler/memo.ts";
import type { Labels } from "../kube/selector.ts";
import type { ClusterState } from "../snapshot/state.ts";
import { groupBy } from "../text.ts";

type Listed = keyof ClusterState["objects"];
const scalable = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"] as const;
type Scalable = (typeof scalable)[number];

/** Follows the references between a state's objects. */
export class Directory {
  readonly #byNamespace = new Map<Listed, Map<string, Map<string, unknown>>>();
  readonly #limitRanges: Map<string | undefined, Objects["LimitRange"][]>;
  readonly quotas: Quotas;

  constructor(private readonly objects: ClusterState["objects"]) {
    this.#limitRanges = groupBy(objects.LimitRange ?? [], ({ metadata }) => metadata.namespace);
    this.quotas = new Quotas(objects.ResourceQuota ?? [], objects.Pod ?? []);
  }

  get<K extends Listed>(kind: K, address: { namespace?: string; name: string }): Objects[K] | undefined {
    const index = memo(this.#byNamespace, kind, () => {
      const all: { metadata: Metadata }[] = this.objects[kind] ?? [];
      const groups = groupBy(all, ({ metadata }) => metadata.namespace ?? "");
      return new Map(
        [...groups].map(([namespace, own]) => [
          namespace,
          new Map(own.map((one) => [one.metadata.name, one])),
        ]),
      );
    });
    return index.get(address.namespace ?? "")?.get(address.name) as Objects[K] | undefined;
  }

  /** Undefined for a custom kind, also one that borrows a built-in kind's name. */
  owner(ref: WorkloadRef): Objects[Scalable] | undefined {
    const kind = scalable.find((one) => one === ref.kind);
    return kind && !ref.apiVersion?.includes(".") ? this.get(kind, ref) : undefined;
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

  readonly attachedBy = (pod: Pod): Volume[] =>
    claimNamesOf(pod).flatMap((name) => this.volumeOf(this.claim(pod, name)) ?? []);

  readonly attachLimitsOf = ({ metadata: { name } }: Node): Map<string, number> =>
    new Map(
      this.get("CSINode", { name })?.spec?.drivers?.flatMap(({ name: driver, allocatable }) =>
        allocatable?.count === undefined ? [] : [[driver, allocatable.count] as const],
      ),
    );

  limitRangesOf({ metadata }: Pod): Objects["LimitRange"][] {
    return this.#limitRanges.get(metadata.namespace) ?? [];
  }

  ownerOf(pod: Pod): Objects[Scalable] | undefined {
    const ref = workloadOf(pod);
    return ref && this.owner(ref);
  }

  readonly replacementOf = (pod: Pod): PodSpec | undefined =>
    replacementOf(pod, this.ownerOf(pod), this.limitRangesOf(pod));

  /** The first thing that the pod's replacement must have by name, and that is known not to exist. */
  missingNeedOf(pod: Pod): Need | undefined {
    return needsOf(templateFor(pod, this.ownerOf(pod))?.spec ?? pod.spec).find(({ kind, name }) => {
      const namespace = kind.endsWith("Class") ? undefined : pod.metadata.namespace;
      return this.objects[kind] && !this.get(kind, { namespace, name });
    });
  }

  /** Why there cannot be one more pod like this one, beside it. */
  whyNoExtraPod(pod: Pod): string | undefined {
    return this.quotas.cover(pod) ? this.quotas.whyNoRoom(pod, [this.replacementOf(pod)]) : undefined;
  }

  readonly namespaceLabels = (name: string): Labels =>
    this.get("Namespace", { name })?.metadata.labels ?? { "kubernetes.io/metadata.name": name };

  readonly isOrphan = (pod: Pod): boolean =>
    this.objects.DaemonSet !== undefined &&
    !this.get("DaemonSet", { namespace: pod.metadata.namespace, name: controllerOf(pod)?.name ?? "" });
}
