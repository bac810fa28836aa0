import type { Attachment, Node } from "../../kube/objects.ts";
import { isTerminating } from "../../kube/pods.ts";
import { csiNameOf } from "../volumes/identity.ts";
import { traceOf, type Holders } from "./holders.ts";

/** A volume that the API still shows on the node, and that no pod which stays holds. */
export interface AttachedVolume {
  /** The PersistentVolume, or else what the node calls it. */
  name: string;
  claim?: string;
  pod?: string;
  /** In the node's volumesInUse: the kubelet has not unmounted it. */
  in_use: boolean;
  /** Its VolumeAttachment. */
  attachment?: string;
  reason: string;
}

interface Sighting {
  name?: string;
  diskId?: string;
  inUse?: boolean;
  attachment?: Attachment;
}

function sightingsOn({ status }: Node, attachments: Attachment[]): Sighting[] {
  return [
    ...(status?.volumesInUse ?? []).map((diskId) => ({ diskId, inUse: true })),
    ...(status?.volumesAttached ?? []).map(({ name }) => ({ diskId: name })),
    ...attachments.map((attachment) => {
      const { persistentVolumeName, inlineVolumeSpec } = attachment.spec.source;
      return { name: persistentVolumeName, diskId: csiNameOf(inlineVolumeSpec), attachment };
    }),
  ];
}

function reasonFor({ inUse, attachment }: Sighting): string {
  const failure = attachment?.status?.detachError?.message;
  if (failure) return `its detach fails (${failure})`;
  if (inUse) return "the kubelet still reports it in use";
  if (attachment && isTerminating(attachment))
    return `${attachment.spec.attacher} has not finished detaching it`;
  return "its detach has not begun";
}

/** Joins volumesInUse, volumesAttached and the node's VolumeAttachments into one entry a volume. */
export function attachedVolumes(node: Node, attachments: Attachment[], holders: Holders): AttachedVolume[] {
  const joined = new Map<string, Sighting & Pick<AttachedVolume, "claim" | "pod">>();
  for (const sighting of sightingsOn(node, attachments)) {
    const { volume, pod } = holders.find(sighting.name, sighting.diskId);
    if (holders.stays(pod)) continue;
    const fallback = sighting.name ?? sighting.diskId ?? sighting.attachment?.metadata.name ?? "";
    const { volume: name, ...trace } = traceOf(fallback, volume, pod);
    joined.set(name, { ...joined.get(name), ...sighting, ...trace });
  }
  return [...joined].map(([name, one]) => ({
    name,
    claim: one.claim,
    pod: one.pod,
    in_use: one.inUse ?? false,
    attachment: one.attachment?.metadata.name,
    reason: reasonFor(one),
  }));
}
