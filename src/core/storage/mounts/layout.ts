import type { Mount } from "./table.ts";

/** What a mount's path says about it. */
export interface Place {
  root: string;
  /** The pod's directory: its UID or, for a static pod, its hash. A volume's node-wide mount has none. */
  podId?: string;
  /** Such as "csi", "nfs" or "secret"; "subpath" for a part of another of the pod's volumes. */
  plugin: string;
  /** The PersistentVolume's name, or the name in the pod's spec. */
  name?: string;
  /** Where the path does not name the volume: the hash of its CSI handle, or a disk's id. */
  diskId?: string;
}

export type KubeletMount = Mount & Place;

const CSI = "plugins/kubernetes\\.io/csi";
const IN_TREE = "plugins/kubernetes\\.io/(?<plugin>[^/]+)";
const [POD, NAME] = ["(?<podId>[^/]+)", "(?<name>[^/]+)"];

/** Paths below the kubelet's root. The first that fits counts, and whatever is mounted below it goes with it. */
const layouts = (
  [
    [`pods/${POD}/(?:volumes|volumeDevices)/(?:kubernetes\\.io~|(?=[^/]+~))(?<plugin>[^/]+)/${NAME}`],
    [`pods/${POD}/volume-subpaths/${NAME}`, "subpath"],
    [`${CSI}/volumeDevices/publish/${NAME}/${POD}`, "csi"],
    [`${CSI}/volumeDevices/staging/${NAME}`, "csi"],
    [`${CSI}/volumeDevices/${NAME}/dev/${POD}`, "csi"],
    [`${CSI}/pv/${NAME}/globalmount`, "csi"],
    [`${CSI}/[^/]+/(?<diskId>[^/]+)/globalmount`, "csi"],
    [`plugins/kubernetes\\.io/local-volume/(?:mounts|volumeDevices)/${NAME}(?:/${POD})?`, "local-volume"],
    [`${IN_TREE}/volumeDevices/(?:.+/)?(?<diskId>[^/]+)/${POD}$`],
    [`${IN_TREE}/(?:.+/)?(?<diskId>[^/]+)$`],
  ] as const
).map(([pattern, plugin]) => ({ pattern: new RegExp(`^${pattern}(?:/|$)`, "s"), plugin }));

const BELOW_A_ROOT = /\/(?=pods\/[^/]+\/volume|plugins\/kubernetes\.io\/)/g;

/** The root is whatever precedes a kubelet's layout, so it need not be known. */
export function placeOf(path: string): Place | undefined {
  BELOW_A_ROOT.lastIndex = 0;
  while (BELOW_A_ROOT.test(path)) {
    const index = BELOW_A_ROOT.lastIndex - 1;
    const below = path.slice(index + 1);
    for (const { pattern, plugin } of layouts) {
      const found = pattern.exec(below)?.groups;
      if (!found) continue;
      const { podId, name, diskId } = found;
      return { root: path.slice(0, index), podId, plugin: plugin ?? found.plugin ?? "", name, diskId };
    }
  }
  return undefined;
}

export interface NodeMounts {
  /** One a path, also where several are stacked on it. */
  kubelet: KubeletMount[];
  /** The sources of the host's own file systems. */
  hostSources: Set<string>;
  /** Kubelet roots that were left out for not being the given one. */
  otherRoots: string[];
}

export function sortMounts(mounts: Mount[], kubeletRoot?: string): NodeMounts {
  const root = kubeletRoot?.replace(/\/+$/, "");
  const kubelet = new Map<string, KubeletMount>();
  const [hostSources, otherRoots] = [new Set<string>(), new Set<string>()];
  for (const { path, type, source, mark } of mounts) {
    const place = placeOf(path);
    if (!place) hostSources.add(source);
    else if (root !== undefined && place.root !== root) otherRoots.add(place.root);
    else kubelet.set(path, Object.assign(place, { path, type, source, mark }));
  }
  return { kubelet: [...kubelet.values()], hostSources, otherRoots: [...otherRoots] };
}
