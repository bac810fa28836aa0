import { readFileSync, rmSync } from "node:fs";
import { isReady, type Manifest } from "../sandbox/api.ts";
import { waitFor } from "../sandbox/wait.ts";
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

/** Stands in for ssh, and fails as it does. */
export function unreachable(vars: Manifest): Manifest {
  const ssh = temporaryFile("ssh", "#!/bin/sh\necho 'Connection refused' >&2\nexit 255\n", 0o755);
  return { ...vars, ansible_connection: "ssh", ansible_host: "127.0.0.1", ansible_ssh_executable: ssh };
}

/** A play of one's own around the role. */
export function ownPlay(keywords: Manifest = {}): Manifest[] {
  return [
    { hosts: "nodes", serial: 1, gather_facts: false, roles: ["slipway.k8s.node_upgrade"], ...keywords },
  ];
}

/** A task that waits until the test opens it. */
export function barrier(when = "true") {
  const file = temporaryFile("barrier", "");
  const wait = `echo >> ${file}; for i in $(seq 1200); do [ -e ${file} ] || break; sleep 0.1; done`;
  return {
    task: { name: "Wait for the test", "ansible.builtin.raw": wait, when },
    reached: () =>
      waitFor("the barrier to be reached", () => readFileSync(file, "utf8") !== "", { timeoutMs: 120_000 }),
    open: () => rmSync(file),
  };
}

/** Each node's phase, as slipway status gives it. */
export async function phasesOf(cluster: Cluster): Promise<Record<string, string>> {
  return Object.fromEntries(
    (await rollStatus(cluster)).nodes.map(({ name, phase }: Manifest) => [name, phase]),
  );
}

export async function lockIsFree(cluster: Cluster): Promise<void> {
  const holder = async () =>
    (await cluster.find(["Lease", "slipway-roll", "kube-system"]))?.spec.holderIdentity;
  await waitFor("the lock to be free", async () => !(await holder()));
}

/** The nodes that have a taint of slipway's. */
export async function taintedNodes(cluster: Cluster): Promise<string[]> {
  const isOurs = ({ key }: Manifest) => key.startsWith("slipway.k8s/");
  return (await cluster.list("Node"))
    .filter(({ spec }) => spec.taints?.some(isOurs))
    .map(({ metadata }) => metadata.name);
}
