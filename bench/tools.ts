import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Manifest } from "../test/sandbox/api.ts";
import { ANSIBLE_VERSIONS, ansiblePath } from "../test/sandbox/programs.ts";
import type { Cluster } from "../test/support/cluster.ts";
import { ROOT, run, temporaryFile } from "../test/support/process.ts";
import { ANSIBLE_SETTINGS, CLI, inventoryOf } from "../test/support/runners.ts";

const playbookOf = (task: Manifest): string[] => [
  "ansible-playbook",
  ...["--inventory", temporaryFile("inventory.yml", inventoryOf({ localhost: {} }))],
  temporaryFile("drain.yml", [{ hosts: "localhost", gather_facts: false, tasks: [task] }]),
];

/** Each way to drain a node, as a command line. */
export const TOOLS = {
  slipway: (node: string) => [process.execPath, CLI, "drain", node, "--ignore-daemonsets"],
  floor: (node: string) => [process.execPath, join(ROOT, "bench/floor.cjs"), node],
  kubectl: (node: string) => ["kubectl", "drain", node, "--ignore-daemonsets"],
  module: (name: string) =>
    playbookOf({ "slipway.k8s.drain": { name, delete_options: { ignore_daemonsets: true } } }),
  k8s_drain: (name: string) =>
    playbookOf({
      // It waits for the pods only if given a wait_timeout, and fails at a budget's first refusal.
      "kubernetes.core.k8s_drain": { name, delete_options: { ignore_daemonsets: true, wait_timeout: 600 } },
      register: "drained",
      until: "drained is succeeded",
      retries: 100,
      delay: 1,
    }),
};

export type Tool = keyof typeof TOOLS;

export interface Sample {
  seconds: number;
  requests: number;
  /** Of the largest single process. NaN without GNU time. */
  megabytes: number;
}

const GNU_TIME = "/usr/bin/time";
const hasGnuTime = spawnSync(GNU_TIME, ["-f", "%M", "true"]).status === 0;

/** Drains the node once, and throws unless the node is then really cordoned and empty. */
export async function measure(cluster: Cluster, tool: Tool, node: string): Promise<Sample> {
  const memoryFile = temporaryFile("memory", "NaN");
  const [program, ...args] = [
    ...(hasGnuTime ? [GNU_TIME, "-f", "%M", "-o", memoryFile] : []),
    ...TOOLS[tool](node),
  ];
  const options = {
    env: { ...ANSIBLE_SETTINGS, KUBECONFIG: cluster.kubeconfig },
    path: await ansiblePath(ANSIBLE_VERSIONS[0]),
  };
  cluster.audit.mark();
  const { status, ms, stdout, stderr } = await run(program!, args, options);
  const left = (await cluster.podsOn(node)).length;
  if (status !== 0 || left > 0 || !(await cluster.isCordoned(node))) {
    throw new Error(
      `${tool} did not drain ${node}: exit status ${status}, ${left} pods left.\n${stdout}${stderr}`,
    );
  }
  const megabytes = (Number(readFileSync(memoryFile, "utf8")) * 1024) / 1e6;
  return { seconds: ms / 1000, requests: (await cluster.audit.requests()).length, megabytes };
}
