import { finding, type Finding } from "../../findings/finding.ts";
import type { Remedy } from "../../findings/remedy.ts";
import { refTo, type ObjectRef, type Pod, type Volume } from "../../kube/objects.ts";
import { claimNamesOf, isActive, isDaemon, isMirror } from "../../kube/pods.ts";
import { groupBy, listed } from "../../text.ts";
import { inTreeKeyOf } from "../volumes/identity.ts";
import type { AttachedVolume } from "./attached.ts";
import type { NodeMounts } from "./layout.ts";
import type { RemainingMount } from "./remaining.ts";

function heldFor(claim: string | undefined, pod: string | undefined): string {
  const parts = [claim && `claim ${claim}`, pod && `pod ${pod}`].filter(Boolean);
  return parts.length > 0 ? ` (${parts.join(", ")})` : "";
}

function volumeRef(name: string, isBound: boolean): ObjectRef {
  return { kind: isBound ? "PersistentVolume" : "Volume", name };
}

export function volumeAttached(
  node: string,
  { name, claim, pod, in_use, attachment, reason }: AttachedVolume,
): Finding {
  const remedy = in_use
    ? `read the kubelet's log on ${node} for why it does not unmount`
    : `read the log of the CSI driver's attacher${attachment ? `, and see VolumeAttachment ${attachment}` : ""}`;
  const message = `still attached to ${node}${heldFor(claim, pod)}: ${reason}`;
  return finding("error", "VolumeAttached", volumeRef(name, !name.includes("/")), message, remedy);
}

/** A node can leak mounts by the ten thousand, and Ansible cannot carry a result that lists them all. */
const MOST_LISTED = 1000;

/** The first of the blocking mounts and the first of the leaked, and a finding that counts the others. */
export function capped(
  node: string,
  all: RemainingMount[],
): { mounts: RemainingMount[]; omitted: Finding[] } {
  const groups = [...groupBy(all, ({ blocking }) => blocking)];
  const omitted = groups.flatMap(([blocking, { length }]) => {
    if (length <= MOST_LISTED) return [];
    const [severity, code] = blocking
      ? (["error", "VolumeMounted"] as const)
      : (["warning", "LeakedMount"] as const);
    const message = `${length - MOST_LISTED} more such mounts are not listed`;
    return finding(severity, code, { kind: "Node", name: node }, message, "read the node's mount table");
  });
  return { mounts: groups.flatMap(([, alike]) => alike.slice(0, MOST_LISTED)), omitted };
}

/** One error a persistent volume, and one warning a leaked mount. */
export function mountFindings(node: string, mounts: RemainingMount[]): Finding[] {
  const persistent = groupBy(
    mounts.filter(({ blocking }) => blocking),
    ({ volume }) => volume,
  );
  const mounted = [...persistent].map(([volume, alike]) => {
    const [{ claim, type }] = alike;
    const pod = alike.find((one) => one.pod)?.pod ?? alike.find((one) => one.pod_uid)?.pod_uid;
    const message = `still mounted (${type}) on ${node} at ${listed(
      alike.map(({ path }) => path),
      3,
    )}${heldFor(claim, pod)}`;
    const remedy = "check that its server answers and that no process holds it, and read the kubelet's log";
    return finding("error", "VolumeMounted", volumeRef(volume, claim !== undefined), message, remedy);
  });
  return [...mounted, ...mounts.filter(({ blocking }) => !blocking).map((mount) => leakedMount(node, mount))];
}

function leakedMount(node: string, { path, type, plugin, volume, pod, pod_uid }: RemainingMount): Finding {
  const [namespace, name] = pod?.split("/") ?? [];
  const object = name ? { kind: "Pod", namespace, name } : { kind: "Node", name: node };
  const owner = pod ? `pod ${pod}, which has ended,` : `the deleted pod ${pod_uid}`;
  const message = `${plugin} volume ${volume} of ${owner} is still mounted (${type}) at ${path}`;
  return finding("warning", "LeakedMount", object, message, "a reboot clears it, or unmount it by hand");
}

/** Pods that a drain would have moved, had it been asked to, and whose storage the upgrade will pull away. */
export function keptVolumes(node: string, pods: Pod[], severity: "warning" | "info"): Finding[] {
  return pods.flatMap((pod) => {
    if (!isActive(pod) || isDaemon(pod) || isMirror(pod)) return [];
    const inline = (pod.spec?.volumes ?? []).filter(
      (one) => one.nfs ?? one.cephfs ?? one.glusterfs ?? inTreeKeyOf(one),
    );
    const held = [
      ...claimNamesOf(pod).map((name) => `claim ${name}`),
      ...inline.map(({ name }) => `volume ${name}`),
    ];
    if (held.length === 0) return [];
    const message = `it is still on ${node}, so its storage is not waited for: ${listed(held)}`;
    return finding(
      severity,
      "VolumeKept",
      refTo("Pod", pod),
      message,
      "drain it too, unless it is meant to stay",
    );
  });
}

function wrongTable(node: string, message: string, remedy: Remedy): Finding[] {
  return [
    {
      ...finding("error", "NotChecked", { kind: "Node", name: node }, message, remedy),
      cause: "mount-table",
    },
  ];
}

/** For a table without any mount of a kubelet. `volumes` tell which claims are mounted: a hostPath is not. */
export function unseenVolumes(node: string, pods: Pod[], volumes: Volume[] = []): Finding[] {
  const isMounted = (pod: Pod, claim: string): boolean =>
    volumes.some(
      ({ spec }) =>
        (spec?.csi ?? spec?.nfs) &&
        spec.claimRef?.name === claim &&
        spec.claimRef.namespace === pod.metadata.namespace,
    );
  const hasMounts = (pod: Pod): boolean =>
    isActive(pod) &&
    pod.status?.phase === "Running" &&
    ((pod.spec?.volumes ?? []).some((one) => one.projected ?? one.secret ?? one.nfs) ||
      claimNamesOf(pod).some((claim) => isMounted(pod, claim)));
  if (!pods.some(hasMounts)) return [];
  return wrongTable(
    node,
    "its mount table shows no volume of the pods that run there, so it cannot tell when they are unmounted",
    [
      "point ",
      { option: "mountinfo_path" },
      " at the kubelet's own table, /proc/PID/mountinfo; or, to go by the API alone, ",
      { add: "accept", item: "NotChecked:mount-table" },
    ],
  );
}

/** A table that shows none of the kubelet's mounts is clear only if there should be none. */
export function doubtsAbout(node: string, { kubelet, otherRoots }: NodeMounts, pods: Pod[]): Finding[] {
  if (kubelet.length > 0) return [];
  if (otherRoots.length === 0) return unseenVolumes(node, pods);
  const message = `nothing is mounted under kubelet_root, but a kubelet has mounts under ${listed(otherRoots)}`;
  return wrongTable(node, message, ["correct ", { option: "kubelet_root" }, ", or omit it"]);
}

export function onlyTheApi(node: string): Finding {
  const message = "only the API was consulted, and NFS and tmpfs mounts never show there";
  return finding("info", "NotChecked", { kind: "Node", name: node }, message, [
    "give a copy of the node's /proc/1/mountinfo with ",
    { option: "mountinfo_path" },
  ]);
}
