import type { Container, Pod, PodSpec, Volume } from "../kube/objects.ts";

/** What is in these belongs to the node or to its programs. */
const systemFolders =
  `/bin /boot /dev /etc /lib /lib64 /proc /run /sbin /sys /tmp /usr/bin /usr/include /usr/lib
  /usr/lib64 /usr/libexec /usr/sbin /usr/share /usr/src /usr/local/bin /usr/local/cuda /usr/local/lib
  /usr/local/nvidia /usr/local/share /var/lock /var/run /var/tmp /home/kubernetes /opt/cni /var/lib/calico
  /var/lib/cni /var/lib/containerd /var/lib/containers /var/lib/docker /var/lib/rancher/k3s/agent
  /var/lib/rancher/rke2/agent`.split(/\s+/);
/** Each installer has a place of its own for it. */
const KUBELET_FOLDER = /\/kubelet(\/|$)/;
/** A container can keep its own data under any of the others, as in /etc/pihole or /tmp/data. */
const systemMounts = ["/dev", "/proc", "/run", "/sys", "/var/run"];
const notFolders = ["Socket", "CharDevice", "BlockDevice"];
const LOGS_AND_DUMPS =
  /\/(logs?|crash(es)?|cores|(core|heap|crash)?-?dumps?)(\/|$)|\.(sock|socket|log|lock|pid)$/;

function isUnder(path: string, folders: string[]): boolean {
  return folders.some((folder) => `${path}/`.startsWith(`${folder}/`));
}

type Mount = NonNullable<Container["volumeMounts"]>[number];

/** Whether a pod could write data through a mount of a hostPath or a claim. A snapshot keeps these, without paths. */
export function mayHoldData({ name, readOnly, mountPath = "", subPath = "" }: Mount, spec: PodSpec): boolean {
  const { hostPath, persistentVolumeClaim: claim } = spec.volumes?.find((one) => one.name === name) ?? {};
  if (readOnly || isUnder(mountPath, systemMounts) || LOGS_AND_DUMPS.test(mountPath)) return false;
  // A claim asks for storage, wherever on the host its provisioner has put it.
  if (!hostPath) return claim !== undefined && !claim.readOnly;
  if (!hostPath.path) return true;
  const path = `${hostPath.path}/${subPath}`.replace(/\/+/g, "/").replace(/\/$/, "");
  const isSystem = path === "" || isUnder(path, systemFolders) || notFolders.includes(hostPath.type ?? "");
  return !isSystem && !KUBELET_FOLDER.test(path) && !LOGS_AND_DUMPS.test(path);
}

/** The names of the volumes through which a pod keeps data on its node. `volumeOf` gives the volume of a claim. */
export function hostDataOf({ spec }: Pod, volumeOf: (claim: string) => Volume | undefined): string[] {
  return (spec?.volumes ?? []).flatMap(({ name, hostPath, persistentVolumeClaim: claim }) => {
    const bound = claim && volumeOf(claim.claimName)?.spec;
    if (!spec || !(hostPath ?? bound?.hostPath ?? bound?.local)) return [];
    const isWritten = [...(spec.initContainers ?? []), ...(spec.containers ?? [])].some(({ volumeMounts }) =>
      volumeMounts?.some((mount) => mount.name === name && mayHoldData(mount, spec)),
    );
    return isWritten ? [name] : [];
  });
}
