import { test as base } from "vitest";
import { Cluster } from "./cluster.ts";
import type { FaultProxy } from "./proxy.ts";

export { describe, expect } from "vitest";
export { conditionOf, isReady, type Manifest } from "../sandbox/api.ts";
export { createAuthority, issueCertificate } from "../sandbox/certificates.ts";
export { kubeconfigOf } from "../sandbox/kubeconfig.ts";
export { ansibleVersion, kubernetesVersion } from "../sandbox/programs.ts";
export { controlPlane, currentSandbox, kubelet } from "../sandbox/sandbox.ts";
export { eventually, waitFor } from "../sandbox/wait.ts";
export { Cluster } from "./cluster.ts";
export * from "./faults.ts";
export { CSI_DRIVER } from "./manifests.ts";
export { ALL_NAMESPACES } from "./objects.ts";
export { ROOT, run, temporaryFile, temporaryFolder } from "./process.ts";
export { FaultProxy } from "./proxy.ts";
export * from "./runners.ts";

/** vitest's `test`, with a `cluster` that is cleared afterwards and a `proxy` in front of it. */
export const test = base.extend<{ cluster: Cluster; proxy: FaultProxy }>({
  cluster: async ({ task }, use) => {
    const cluster = await Cluster.open({ shared: task.concurrent === true });
    await use(cluster);
    await cluster.close();
  },
  proxy: async ({ cluster }, use) => use(await cluster.proxy()),
});
