import { pathOf, type Pod, type Volume } from "../../kube/objects.ts";
import { claimNamesOf, isActive, MIRROR_ANNOTATION } from "../../kube/pods.ts";
import { isHotplugPod } from "../../operators/kubevirt.ts";
import { diskKey, handleIn, inTreeKeyOf, type VolumeIndex } from "../volumes/identity.ts";

/** The name of a pod's directory. A mirror pod's UID is not its static pod's. */
function podIdOf({ metadata }: Pod): string {
  return metadata.annotations?.[MIRROR_ANNOTATION] ?? metadata.uid;
}

/** A volume as far as it is known. */
export interface Trace {
  /** The PersistentVolume, or else what the node calls it. */
  volume: string;
  claim?: string;
  pod?: string;
}

/** Which pods hold which volumes. A claim is followed to its volumeName: a volume's claimRef may name a namesake. */
export class Holders {
  readonly #byId = new Map<string, Pod>();
  readonly #byVolume = new Map<string, Pod>();
  readonly #byDisk = new Map<string, Pod>();
  readonly #present: Set<Pod>;

  /** `volumeNames` maps namespace/name of a claim to its volume. `departed` pods serve only to name a holder. */
  constructor(
    readonly pods: Pod[],
    departed: Pod[],
    private readonly volumeNames: ReadonlyMap<string, string>,
    readonly index: VolumeIndex,
  ) {
    this.#present = new Set(pods);
    // Later entries win, so that a volume counts as held if any of its pods stays.
    for (const pod of [...departed, ...pods.filter((one) => !isActive(one)), ...pods.filter(isActive)]) {
      this.#byId.set(podIdOf(pod), pod);
      for (const name of this.volumesOf(pod)) this.#byVolume.set(name, pod);
      for (const key of (pod.spec?.volumes ?? []).map(inTreeKeyOf)) if (key) this.#byDisk.set(key, pod);
    }
  }

  volumesOf(pod: Pod): string[] {
    const { namespace } = pod.metadata;
    return claimNamesOf(pod).flatMap((name) => this.volumeNames.get(pathOf({ namespace, name })) ?? []);
  }

  stays(pod: Pod | undefined): boolean {
    return pod !== undefined && this.#present.has(pod) && isActive(pod) && !isHotplugPod(pod);
  }

  isPresent(pod: Pod | undefined): boolean {
    return pod !== undefined && this.#present.has(pod);
  }

  withId(podId: string | undefined): Pod | undefined {
    return podId === undefined ? undefined : this.#byId.get(podId);
  }

  /** The volume with this name or on this disk, and the pod that holds it. */
  find(name: string | undefined, diskId: string | undefined): { volume?: Volume; pod?: Pod } {
    const named = this.index.named(name);
    const volumes = named ? [named] : diskId === undefined ? [] : this.index.onDisk(diskId);
    const held = [
      ...volumes.map((volume) => ({ volume, pod: this.#byVolume.get(volume.metadata.name) })),
      { pod: name === undefined ? undefined : this.#byVolume.get(name) },
      { pod: diskId === undefined ? undefined : this.#byDisk.get(diskKey(handleIn(diskId))) },
    ];
    return held.find(({ pod }) => this.stays(pod)) ?? held.find(({ pod }) => pod) ?? { volume: volumes[0] };
  }
}

export function traceOf(fallback: string, volume: Volume | undefined, pod: Pod | undefined): Trace {
  const { namespace, name } = volume?.spec?.claimRef ?? {};
  return {
    volume: volume?.metadata.name ?? fallback,
    claim: name && pathOf({ namespace, name }),
    pod: pod && pathOf(pod.metadata),
  };
}
