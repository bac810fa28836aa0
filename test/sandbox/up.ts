// npm run sandbox [NODES]: keeps a sandbox up for use by hand, until Ctrl-C.
import { delimiter, join } from "node:path";
import { Cluster } from "../support/cluster.ts";
import { ROOT, temporaryFile } from "../support/process.ts";
import { inventoryOf } from "../support/runners.ts";
import { ansiblePath } from "./programs.ts";
import { startSandbox } from "./sandbox.ts";

const count = Number(process.argv[2] ?? 3);
if (!Number.isInteger(count) || count < 0 || process.argv.length > 3) {
  console.error("Usage: npm run sandbox -- [NUMBER OF NODES]");
  process.exit(2);
}

const sandbox = await startSandbox();
const cluster = await Cluster.open();
await cluster.nodes(count);
const path = [...sandbox.programFolders, ...(await ansiblePath())].join(delimiter);
console.log(`Kubernetes ${sandbox.version} is up with ${count} nodes. In another shell:

  export KUBECONFIG=${cluster.kubeconfig}
  export KUBECACHEDIR=${join(sandbox.folder, "kubectl-cache")}
  export ANSIBLE_INVENTORY=${temporaryFile("inventory.yml", inventoryOf(cluster.hosts()))}
  export ANSIBLE_COLLECTIONS_PATH=${join(ROOT, "dist/collections")}
  export PATH=${path}:$PATH

Logs are in ${sandbox.folder}. Ctrl-C stops it and removes everything.`);
