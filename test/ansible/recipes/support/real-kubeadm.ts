import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, relative } from "node:path";
import { expect } from "vitest";
import type { Manifest } from "../../../sandbox/api.ts";
import { kubernetesPath, kubernetesVersion, which } from "../../../sandbox/programs.ts";
import { run, temporaryFile } from "../../../support/process.ts";
import { NO_LINUX, type Host } from "./host.ts";

const program = which("kubeadm", await kubernetesPath());

/** --rootfs needs root, and this form of config came with 1.31. */
export const NO_REAL_KUBEADM =
  NO_LINUX || process.getuid?.() !== 0 || Number(kubernetesVersion().split(".")[1]) < 31;
export const apiVersion = "kubeadm.k8s.io/v1beta4";

/** kubeadm refuses loopback as the API server's own address. This reserved one is only written into files. */
export const ADVERTISED = "192.0.2.1";

/** The sandbox has no CoreDNS, and the root no kernel to look at. */
const ABSENT = "CoreDNSUnsupportedPlugins,CoreDNSMigration,SystemVerification";

/** kubeadm names its health check's Job by the millisecond, so two hosts must not plan at once. */
const ONE_PLAN = temporaryFile("lock", "");

export const CLUSTER_CONFIGURATION = {
  apiVersion,
  kind: "ClusterConfiguration",
  kubernetesVersion: `v${kubernetesVersion()}`,
  encryptionAlgorithm: "ECDSA-P256",
};

/**
 * The real kubeadm, shut into the host's root by --rootfs, where there is no program that it could start.
 * Its proxy is a closed port on loopback. `apply` is a dry run, as it would wait for a kubelet.
 */
export function withRealKubeadm(host: Host): Host {
  // Inside the root, the paths that the recipe passes must lead to the same files.
  const inner = host.path(host.root);
  mkdirSync(dirname(inner), { recursive: true });
  symlinkSync(relative(dirname(inner), host.root), inner);
  return host.program("dnf", "").program(
    "kubeadm",
    `[ "$2" != apply ] || set -- "$@" --dry-run
[ "$1" != upgrade ] || set -- "$@" --ignore-preflight-errors=${ABSENT}
[ "$2" != plan ] || { exec 9>${ONE_PLAN} && ${which("flock")} 9; }
status=0 && said=$(env -i KUBEADM_INIT_DRYRUN_DIR="$KUBEADM_INIT_DRYRUN_DIR" \\
  HTTPS_PROXY=http://127.0.0.1:1 HTTP_PROXY=http://127.0.0.1:1 ${program} --rootfs "$ROOT" "$@" 2>&1) || status=$?
echo "$said" >>"$ROOT/../said"
[ $status = 0 ] && echo "$said" || { echo "$said" >&2; exit $status; }`,
  );
}

/** The manifests that `kubeadm init` leaves on the host, and what its other `phases` do. It starts nothing. */
export async function initialise(host: Host, name: string, phases: string[] = [], more: Manifest = {}) {
  const init = {
    apiVersion,
    kind: "InitConfiguration",
    localAPIEndpoint: { advertiseAddress: ADVERTISED },
    nodeRegistration: { name, criSocket: "unix:///absent.sock" },
    ...more,
  };
  host.write("init.yaml", [init, CLUSTER_CONFIGURATION].map((one) => JSON.stringify(one)).join("\n---\n"));
  for (const phase of ["control-plane all", "etcd local", ...phases]) {
    const args = ["init", "phase", ...phase.split(" "), "--config", "/init.yaml"];
    const { status, stderr } = await run(`${host.bin}/kubeadm`, args);
    expect(status, stderr).toBe(0);
  }
}
