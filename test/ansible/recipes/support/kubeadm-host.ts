import { AptHost } from "./apt-host.ts";
import type { Mirror } from "./mirror.ts";

export const KUBERNETES = ["kubeadm", "kubelet", "kubectl"];

export const packagesAt = (version: string) =>
  Object.fromEntries(KUBERNETES.map((name) => [name, `${version}-1.1`]));

/** Where the repository of a version's minor is, below a mirror's folder. */
export const repositoryOf = (version: string, folder = "") =>
  `${folder}/core:/stable:/v${version.replace(/\.\d+$/, "")}/deb/`;

/** Tells the version that dpkg has installed. */
export const KUBEADM_VERSION = `[ "$1" != version ] || exec sed 's/^/v/; s/-.*//' "$ROOT/usr/share/kubeadm/version"`;

/** A node that was installed as the kubeadm manual says. */
export function kubeadmHost(mirror: Mirror, version: string, { file = "kubernetes.list", folder = "" } = {}) {
  return new AptHost(packagesAt(version), mirror.key)
    .source(file, mirror.publish(repositoryOf(version, folder), packagesAt(version)))
    .hold(...KUBERNETES)
    .program("kubeadm", KUBEADM_VERSION);
}

/** A static pod's manifest, laid out as kubeadm writes it. */
export const manifestOf = (name: string, image: string, flags: Record<string, string> = {}) =>
  [
    ...["apiVersion: v1", "kind: Pod", "metadata:", `  name: ${name}`, "  namespace: kube-system", "spec:"],
    ...["  containers:", "  - command:", `    - ${name}`],
    ...Object.entries(flags).map(([flag, value]) => `    - --${flag}=${value}`),
    ...[`    image: ${image}`, `    name: ${name}`, ""],
  ].join("\n");
