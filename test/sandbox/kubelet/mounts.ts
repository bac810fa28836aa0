import { createHash } from "node:crypto";
import type { Manifest } from "../api.ts";

export interface Mount {
  /** The persistent volume's name, or else the name that the pod gives the volume. */
  volume: string;
  path: string;
  type: string;
  source: string;
  /** The entry in the node's `volumesInUse`, for a volume that is attached. */
  attachment?: string;
}

const SYSTEM_MOUNTS = [
  "24 1 259:2 / / rw,relatime shared:1 - ext4 /dev/nvme0n1p2 rw,errors=remount-ro",
  "25 24 0:22 / /sys rw,nosuid,nodev,noexec,relatime shared:7 - sysfs sysfs rw",
  "26 24 0:23 / /proc rw,nosuid,nodev,noexec,relatime shared:13 - proc proc rw",
  "27 24 0:5 / /dev rw,nosuid,relatime shared:2 - devtmpfs udev rw,size=8123456k,mode=755",
  "28 27 0:24 / /dev/pts rw,nosuid,noexec,relatime shared:3 - devpts devpts rw,gid=5,mode=620",
  "29 24 0:25 / /run rw,nosuid,nodev,noexec,relatime shared:5 - tmpfs tmpfs rw,size=1630000k,mode=755",
  "30 27 0:26 / /dev/shm rw,nosuid,nodev shared:4 - tmpfs tmpfs rw",
  "31 25 0:27 / /sys/fs/cgroup rw,nosuid,nodev,noexec,relatime shared:9 - cgroup2 cgroup2 rw,nsdelegate",
  "32 24 259:1 / /boot/efi rw,relatime shared:31 - vfat /dev/nvme0n1p1 rw,fmask=0077",
];

const escaped = (field: string): string =>
  field.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`);

export function mountinfo(mounts: Mount[]): string {
  const lines = [...new Map(mounts.map((mount) => [mount.path, mount])).values()].map(
    ({ path, type, source }, index) =>
      `${100 + index} 24 0:${100 + index} / ${escaped(path)} rw,relatime shared:${100 + index} - ${type} ${escaped(source)} rw`,
  );
  return [...SYSTEM_MOUNTS, ...lines, ""].join("\n");
}

/** What the kubelet mounts for one volume; `source` is a pod's volume or a persistent volume's spec. */
export function mountsOf(root: string, podId: string, volume: string, source: Manifest): Mount[] {
  const under = (plugin: string): string => `${root}/pods/${podId}/volumes/kubernetes.io~${plugin}/${volume}`;
  const tmpfs = (plugin: string): Mount[] => [
    { volume, path: under(plugin), type: "tmpfs", source: "tmpfs" },
  ];
  if (source.secret) return tmpfs("secret");
  if (source.projected) return tmpfs("projected");
  if (source.downwardAPI) return tmpfs("downward-api");
  if (source.emptyDir?.medium === "Memory") return tmpfs("empty-dir");
  if (source.nfs)
    return [{ volume, path: under("nfs"), type: "nfs4", source: `${source.nfs.server}:${source.nfs.path}` }];
  if (!source.csi) return [];
  const { driver, volumeHandle } = source.csi;
  if (!volumeHandle) return [{ volume, path: `${under("csi")}/mount`, type: "tmpfs", source: "tmpfs" }];
  const hash = createHash("sha256").update(volumeHandle).digest("hex");
  const plugin = `${root}/plugins/kubernetes.io/csi`;
  const attachment = `kubernetes.io/csi/${driver}^${volumeHandle}`;
  if (source.volumeMode === "Block") {
    const paths = [
      `${plugin}/volumeDevices/publish/${volume}/${podId}`,
      `${plugin}/volumeDevices/${volume}/dev/${podId}`,
    ];
    return paths.map((path) => ({ volume, path, type: "devtmpfs", source: "udev", attachment }));
  }
  const paths = [`${plugin}/${driver}/${hash}/globalmount`, `${under("csi")}/mount`];
  return paths.map((path) => ({
    volume,
    path,
    type: "ext4",
    source: `/dev/disk/by-id/${hash.slice(0, 12)}`,
    attachment,
  }));
}
