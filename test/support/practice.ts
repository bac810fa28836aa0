import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Cluster } from "./cluster.ts";
import { temporaryFile } from "./process.ts";
import { CLI, inventoryOf } from "./runners.ts";

/** What the manual's examples need: an inventory, and a folder with the programs `slipway` and `upgrade-node`. */
export function practiceOn(cluster: Cluster) {
  const upgrade = `#!/bin/sh\necho v${cluster.sandbox.version} > "$KUBELET_FILE"\n`;
  const programs = dirname(temporaryFile("upgrade-node", upgrade, 0o755));
  symlinkSync(CLI, join(programs, "slipway"));
  // A local connection has no machine of its own, so each host's Python tells the program which node it is on.
  const hosts = cluster.nodeNames.map((node) => {
    const vars = cluster.hostVars(node);
    const python = `#!/bin/sh\nKUBELET_FILE=${vars.sandbox_kubelet_file} exec python3 "$@"\n`;
    const ansible_python_interpreter = temporaryFile("python", python, 0o755);
    return [node, { ...vars, ansible_become: false, ansible_python_interpreter }];
  });
  return { programs, inventory: inventoryOf(Object.fromEntries(hosts)) };
}
