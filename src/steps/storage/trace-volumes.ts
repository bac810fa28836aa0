import { createHash } from "node:crypto";
import { Holders } from "../../core/storage/mounts/holders.ts";
import { pathOf, type Pod } from "../../core/kube/objects.ts";
import { claimNamesOf } from "../../core/kube/pods.ts";
import { VolumeIndex } from "../../core/storage/volumes/identity.ts";
import type { OptionalReads } from "../shared/optional.ts";
import type { Context } from "../../ports.ts";

const LOSS = "volumes are not traced to their pods, and those of pods that stay may be waited for";

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** Traces a node's volumes to claims and pods. It reads nothing until there is something to trace, and nothing twice. */
export class VolumeTracer {
  readonly #index = new VolumeIndex(sha256);
  readonly #volumeNames = new Map<string, string>();
  readonly #seen = new Map<string, Pod>();
  readonly #traced = new Set<string>();
  #listed: Promise<unknown> | undefined;

  constructor(
    private readonly context: Context,
    private readonly optional: OptionalReads,
  ) {}

  async holdersAmong(pods: Pod[], needed: boolean): Promise<Holders> {
    for (const { metadata } of pods) this.#seen.delete(metadata.uid);
    const departed = [...this.#seen.values()];
    for (const pod of pods) this.#seen.set(pod.metadata.uid, pod);
    if (needed) {
      this.#listed ??= this.optional.attempt("PersistentVolume", LOSS, () =>
        this.context.read.list("PersistentVolume", {}, (volume) => void this.#index.add(volume)),
      );
      const untraced = pods.filter(({ metadata }) => !this.#traced.has(metadata.uid));
      await Promise.all([this.#listed, ...untraced.map((pod) => this.#trace(pod))]);
    }
    return new Holders(pods, departed, this.#volumeNames, this.#index);
  }

  async #trace(pod: Pod): Promise<void> {
    const { read } = this.context;
    const { namespace, uid } = pod.metadata;
    const follow = async (name: string): Promise<boolean> => {
      const volumeName = (await read.get("PersistentVolumeClaim", { namespace, name }))?.spec?.volumeName;
      if (!volumeName) return false;
      this.#volumeNames.set(pathOf({ namespace, name }), volumeName);
      // A volume may have been made for a new pod since the list.
      if ((await this.#listed) && !this.#index.named(volumeName)) {
        const volume = await read.get("PersistentVolume", { name: volumeName });
        if (volume) this.#index.add(volume);
      }
      return true;
    };
    const bound = await this.optional.attempt("PersistentVolumeClaim", LOSS, () =>
      Promise.all(claimNamesOf(pod).map(follow)),
    );
    if (!bound?.includes(false)) this.#traced.add(uid);
  }
}
