// npm run sandbox [NODES]: keeps a sandbox up for use by hand, until Ctrl-C.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { dump } from "js-yaml";
import { Cluster } from "../support/cluster.ts";
import { practiceOn } from "../support/practice.ts";
import { ROOT, temporaryFolder } from "../support/process.ts";
import { ansiblePath } from "./programs.ts";
import { startSandbox } from "./sandbox.ts";

const count = Number(process.argv[2] ?? 3);
if (!Number.isInteger(count) || count < 0 || process.argv.length > 3) {
  console.error("Usage: npm run sandbox -- [NUMBER OF NODES]");
  process.exit(2);
}

execFileSync("npm", ["run", "--silent", "collection"], { cwd: ROOT, stdio: "inherit" });
const sandbox = await startSandbox();
const cluster = await Cluster.open();
await cluster.nodes(count, { version: `v1.${cluster.minor - 1}.0` });
if (count > 0)
  await Promise.all([cluster.deployment({ name: "web", replicas: 3 }), cluster.deployment({ name: "api" })]);
const { programs, inventory } = practiceOn(cluster);
const folder = temporaryFolder();
writeFileSync(join(folder, "inventory"), dump(inventory));
const path = [programs, ...sandbox.programFolders, ...(await ansiblePath())].join(delimiter);
console.log(`Kubernetes ${sandbox.version} is up with ${count} nodes. In another shell:

  export KUBECONFIG=${cluster.kubeconfig}
  export KUBECACHEDIR=${join(sandbox.folder, "kubectl-cache")}
  export ANSIBLE_INVENTORY=${join(folder, "inventory")}
  export ANSIBLE_COLLECTIONS_PATH=${join(ROOT, "dist/collections")}
  export PATH=${path}:$PATH
  cd ${folder}

Logs are in ${sandbox.folder}. Ctrl-C stops it and removes everything.`);
