import { join } from "node:path";
import type { KeyPair } from "./certificates.ts";

/** All that another process needs to use a running sandbox. */
export interface SandboxInfo {
  folder: string;
  /** Of Kubernetes, such as "1.34.3". */
  version: string;
  programFolders: string[];
  server: string;
  controlUrl: string;
  /** Signs the server's certificate, and is trusted for client certificates. */
  authority: KeyPair;
  /** Valid for 127.0.0.1 and localhost. */
  serving: KeyPair;
  /** For fixtures: all-powerful and not audited. */
  adminToken: string;
  /** Users under test, by name: all-powerful and audited. */
  testerTokens: Record<string, string>;
  auditLog: string;
}

/** Members may do anything, and are audited. */
export const TESTERS_GROUP = "testers";

export const mountinfoPath = (folder: string, node: string): string => join(folder, "mountinfo", node);

/** Stands for /proc/sys/kernel/random/boot_id. */
export const bootIdPath = (folder: string, node: string): string => join(folder, "boot-ids", node);

/** Writing a version to this file restarts the node's kubelet at that version; writing `stop` stops it. */
export const kubeletFilePath = (folder: string, node: string): string => join(folder, "kubelets", node);
