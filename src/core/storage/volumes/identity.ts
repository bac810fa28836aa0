import type { Volume } from "../../kube/objects.ts";

type Spec = NonNullable<Volume["spec"]>;

/** The fields that a PersistentVolume and a volume written into a pod share. */
export type Source = Pick<
  Spec,
  "awsElasticBlockStore" | "gcePersistentDisk" | "azureDisk" | "vsphereVolume" | "portworxVolume" | "fc"
> & {
  cinder?: { volumeID: string };
  iscsi?: { iqn: string; lun: number };
  rbd?: { pool?: string; image: string };
};

/** A disk's id reads differently in a spec, a node's status and a path. This is what the three have in common. */
export function diskKey(id: string): string {
  const lun = /^(.*)(?:-lun-|:)(\d+)$/.exec(id);
  const target = lun?.[1] && /(?:iqn|eui|naa)\..*|[0-9a-f]{16}/i.exec(lun[1]);
  if (target) return `${target[0]}:${lun[2]}`;
  return id
    .slice(id.lastIndexOf("/") + 1)
    .replace(/^\[(\S+?)(?: .*)?\]$/, "$1")
    .replace("-image-", ":");
}

/** Of a disk that has, or once had, a plugin inside Kubernetes. */
export function inTreeKeyOf(source: Source = {}): string | undefined {
  const { iscsi, fc, rbd } = source;
  const id =
    source.awsElasticBlockStore?.volumeID ??
    source.gcePersistentDisk?.pdName ??
    source.azureDisk?.diskURI ??
    source.vsphereVolume?.volumePath ??
    source.cinder?.volumeID ??
    source.portworxVolume?.volumeID ??
    (iscsi && `${iscsi.iqn}:${iscsi.lun}`) ??
    (fc && (fc.targetWWNs?.[0] ? `${fc.targetWWNs[0]}:${fc.lun}` : fc.wwids?.[0])) ??
    (rbd && `${rbd.pool ?? "rbd"}:${rbd.image}`);
  return id === undefined ? undefined : diskKey(id);
}

/** As a node's status names a CSI volume. */
export function csiNameOf(spec: Spec | undefined): string | undefined {
  return spec?.csi && `kubernetes.io/csi/${spec.csi.driver}^${spec.csi.volumeHandle}`;
}

/** The handle or id in a name from a node's status. A disk that was migrated to CSI keeps its id in the handle. */
export function handleIn(uniqueName: string): string {
  return uniqueName.replace(/^kubernetes\.io\/(?:csi\/[^^]*\^|[^/]+\/)/, "");
}

/** Finds PersistentVolumes by the names that a node has for them. Several may stand for one disk. */
export class VolumeIndex {
  readonly #byName = new Map<string, Volume>();
  readonly #byDisk = new Map<string, Volume[]>();

  /** `sha256` gives the hex digest under which the kubelet stages a CSI handle. */
  constructor(readonly sha256: (text: string) => string) {}

  add(volume: Volume): void {
    const { metadata, spec } = volume;
    this.#byName.set(metadata.name, volume);
    const keys = spec?.csi ? [csiNameOf(spec), this.sha256(spec.csi.volumeHandle)] : [inTreeKeyOf(spec)];
    for (const key of keys) if (key) this.#byDisk.set(key, [...(this.#byDisk.get(key) ?? []), volume]);
  }

  named(name: string | undefined): Volume | undefined {
    return name === undefined ? undefined : this.#byName.get(name);
  }

  /** By a name from a node's status, or an id from a path. */
  onDisk(id: string): Volume[] {
    return this.#byDisk.get(id) ?? this.#byDisk.get(diskKey(handleIn(id))) ?? [];
  }
}
