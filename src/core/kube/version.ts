import type { Pod } from "./objects.ts";
import { isMirror } from "./pods.ts";

export interface Version {
  major: number;
  minor: number;
  patch?: number;
  /** What a distribution appends, such as "+k3s1". */
  suffix: string;
}

export function parseVersion(text: string): Version | undefined {
  const [, major, minor, patch, suffix = ""] = /^v?(\d+)\.(\d+)(?:\.(\d+)([-+][\w.+-]+)?)?$/.exec(text) ?? [];
  if (!major) return undefined;
  return { major: Number(major), minor: Number(minor), patch: patch ? Number(patch) : undefined, suffix };
}

/** Why this cannot be a version that a kubelet reports. Completes "target_version ". */
export function versionFault(text: string): string | undefined {
  const version = parseVersion(text);
  if (!version) return undefined;
  const { major, minor, patch, suffix } = version;
  const plain = `${major}.${minor}.${patch}`;
  if (major !== 1) return `${text} is not a Kubernetes version: those start with 1, as in 1.34.2`;
  if (/^-\d/.test(suffix))
    return `${text} is a package's version, which no node reports: write the Kubernetes version, ${plain}`;
  const [, candidate = "", build] = /^(-rc\d+)?-(k3s\d+|rke2r\d+)/.exec(suffix) ?? [];
  if (build) return `${text} is an image's tag, which no node reports: write v${plain}${candidate}+${build}`;
  return undefined;
}

export function isRke2(version: string): boolean {
  return /\+rke2r\d+$/.test(version);
}

/** RKE2 builds its kubelet apart, so a node reports no -rc, and may show another rke2rN than was installed. */
function asReported(suffix: string): string {
  return isRke2(suffix) ? "+rke2" : suffix;
}

/** Compares only what the target spells out: v1.34.3+k3s1 is at 1.34 and at v1.34.3, but not at v1.34.3+k3s2. */
export function isAtVersion(actual: string | undefined, target: string): boolean {
  const [have, want] = [parseVersion(actual ?? ""), parseVersion(target)];
  if (!have || !want) return false;
  return (
    have.major === want.major &&
    have.minor === want.minor &&
    (want.patch === undefined || have.patch === want.patch) &&
    (want.suffix === "" || asReported(have.suffix) === asReported(want.suffix))
  );
}

const COMPONENTS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/**
 * By node, its static control-plane pods whose image is not at the target, as in "kube-apiserver is at v1.33.4".
 * A tag has its own suffix, so only the numbers count. An image without a version in its tag says nothing.
 */
export function componentsBehind(pods: readonly Pod[], target: string | undefined): Map<string, string[]> {
  const behind = new Map<string, string[]>();
  const numbers = /^v?[\d.]+/.exec(target ?? "")?.[0];
  for (const pod of numbers ? pods.filter(isMirror) : []) {
    const { component = "", tier } = pod.metadata.labels ?? {};
    if (tier !== "control-plane" || !COMPONENTS.includes(component)) continue;
    const { nodeName = "", containers = [] } = pod.spec ?? {};
    const { image = "" } = containers.find(({ name }) => name === component) ?? containers[0] ?? {};
    const tag = /:(v?\d+\.\d+\.\d+)[^/]*$/.exec(image)?.[1];
    if (tag && !isAtVersion(tag, numbers!))
      behind.set(nodeName, [...(behind.get(nodeName) ?? []), `${component} is at ${tag}`]);
  }
  return behind;
}
