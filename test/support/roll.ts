import { readFileSync } from "node:fs";
import { isReady, type Manifest } from "../sandbox/api.ts";
import type { Cluster } from "./cluster.ts";
import { temporaryFile } from "./process.ts";
import { kubeletTask } from "./runners.ts";

/** Nodes a minor version behind the API server, and what takes them to its version. */
export function upgradeIn(cluster: Cluster) {
  const log = temporaryFile("upgraded", "");
  const target = `v${cluster.sandbox.version}`;
  const note = (word: string): Manifest => ({
    name: "Note",
    "ansible.builtin.raw": `echo ${word} >> ${log}`,
  });
  return {
    old: { version: `v1.${cluster.minor - 1}.0` },
    target,
    note,
    tasks: [note("{{ inventory_hostname }}"), kubeletTask(target)],
    /** The hosts whose upgrade tasks ran, in order. */
    log: () => readFileSync(log, "utf8").split("\n").filter(Boolean),
  };
}

/** Each node as "VERSION", with " cordoned" and " NotReady" where they hold. */
export async function statesOf(cluster: Cluster): Promise<string[]> {
  return (await cluster.list("Node")).map(
    (node) =>
      `${node.status.nodeInfo.kubeletVersion}${node.spec.unschedulable ? " cordoned" : ""}${isReady(node) ? "" : " NotReady"}`,
  );
}

export async function rollStatus(cluster: Cluster): Promise<Manifest> {
  return (await cluster.runCli(["status", "-o", "json"])).json();
}
