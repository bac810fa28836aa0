import { readFileSync, writeFileSync } from "node:fs";
import type { Manifest } from "./api.ts";

export interface Access {
  server: string;
  caFile: string;
  /** A kubeconfig's `user` entry, such as `{ token }`. */
  user: Manifest;
}

export function kubeconfigOf({ server, caFile, user }: Access): Manifest {
  const cluster = { server, "certificate-authority-data": readFileSync(caFile, "base64") };
  return {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "sandbox", cluster }],
    users: [{ name: "sandbox", user }],
    contexts: [{ name: "sandbox", context: { cluster: "sandbox", user: "sandbox" } }],
    "current-context": "sandbox",
  };
}

export function writeKubeconfig(path: string, access: Access): string {
  writeFileSync(path, JSON.stringify(kubeconfigOf(access), null, 2), { mode: 0o600 });
  return path;
}
