import type { Node } from "../../kube/objects.ts";
import { isFinished } from "../../kube/pods.ts";
import { handleIn } from "../volumes/identity.ts";
import { traceOf, type Holders, type Trace } from "./holders.ts";
import type { KubeletMount, NodeMounts } from "./layout.ts";
import { patternOf } from "./table.ts";

/** A mount that no pod which stays holds. */
export interface RemainingMount extends Trace {
  path: string;
  type: string;
  plugin: string;
  pod_uid?: string;
  /** True for persistent storage; false for a leaked secret or the like, which holds no data of its own. */
  blocking: boolean;
  /** `grep -F` finds it in the node's table while the mount is there. */
  pattern: string;
}

const EPHEMERAL_PLUGINS = new Set([
  "secret",
  "projected",
  "empty-dir",
  "configmap",
  "downward-api",
  "git-repo",
  "image",
]);
const IN_MEMORY = new Set(["tmpfs", "ramfs", "hugetlbfs"]);
const NETWORKED = /^(nfs|cifs|smb|ceph|gluster|lustre|fuse)/;

/** Whether it may be a PersistentVolume's, and so is worth tracing. */
export function mayBePersistent({ plugin }: KubeletMount): boolean {
  return !EPHEMERAL_PLUGINS.has(plugin);
}

function isPersistent(mount: KubeletMount, isVolume: boolean, hostSources: Set<string>): boolean {
  if (!mayBePersistent(mount)) return false;
  if (isVolume || NETWORKED.test(mount.type)) return true;
  // A subPath of a ConfigMap or an emptyDir is a bind mount of the host's own disk.
  if (mount.plugin === "subpath") return !IN_MEMORY.has(mount.type) && !hostSources.has(mount.source);
  // An inline CSI volume in memory, such as a secret store's.
  return !(mount.plugin === "csi" && IN_MEMORY.has(mount.type) && mount.path.includes("/volumes/"));
}

export function remainingMounts(
  { kubelet, hostSources }: NodeMounts,
  node: Node,
  holders: Holders,
): RemainingMount[] {
  const isKept = ({ podId }: KubeletMount): boolean => holders.stays(holders.withId(podId));
  const keptDevices = new Set(kubelet.filter(isKept).map(({ source }) => source));
  // A disk migrated to CSI is staged under the hash of a handle that only the node's status has.
  const attached = (node.status?.volumesAttached ?? []).map(({ name }) => name);
  const stagedAs = new Map(attached.map((name) => [holders.index.sha256(handleIn(name)), name]));

  return kubelet.flatMap((mount): RemainingMount | [] => {
    if (isKept(mount)) return [];
    const { path, type, source, plugin, podId, name, diskId } = mount;
    const found = mayBePersistent(mount) ? holders.find(name, stagedAs.get(diskId ?? "") ?? diskId) : {};
    const pod = podId === undefined ? found.pod : holders.withId(podId);
    const sharesDevice =
      !found.volume && source.includes("/") && keptDevices.has(source) && !hostSources.has(source);
    if (podId === undefined && (holders.stays(pod) || sharesDevice)) return [];

    const blocking = isPersistent(mount, found.volume !== undefined, hostSources);
    // A pod that is still stopping has not leaked anything yet.
    if (!blocking && pod && holders.isPresent(pod) && !isFinished(pod)) return [];
    const trace = traceOf(name ?? diskId ?? "", found.volume, pod);
    return { path, type, plugin, ...trace, pod_uid: podId, blocking, pattern: patternOf(mount) };
  });
}
