import { drainOptions } from "../drain-options.ts";
import { accept, nodeSelector } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "drain",
  summary: "Cordon a node, evict its pods, and see them gone",
  description: [
    "Takes every argument of kubernetes.core.k8s_drain, and follows kubectl's rules for which pods go.",
    "If any pod is refused, all of them are named and nothing is written. A pod that has already gone is a success.",
    "It succeeds only when a fresh list shows the node empty. Otherwise it names each pod that is left, and why.",
  ],
  options: {
    name: { type: "string", description: "The node: its name, hostname label or address." },
    nodes: {
      type: "list",
      flags: [],
      description: "Several nodes: all are cordoned, then each is drained in turn.",
    },
    selector: nodeSelector,
    state: {
      type: "string",
      choices: ["drain", "cordon", "uncordon"],
      default: "drain",
      flags: [],
      description: "What to do to the node.",
    },
    owned_only: {
      type: "boolean",
      default: false,
      flags: [],
      description: "With state uncordon: lift only a cordon that slipway set.",
    },
    ...drainOptions,
    accept,
  },
  exclusive: [["name", "nodes", "selector"]],
  oneOf: [["name", "nodes", "selector"]],
  returns: {
    result: { type: "str", description: "What was done, in k8s_drain's words." },
    pods: {
      type: "list",
      description:
        "Each pod's namespace, name, uid, owner, reason and outcome: evicted, deleted, gone, skipped, blocked or would_evict.",
    },
    nodes: { type: "list", description: "Each node's name, and whether it is now schedulable." },
    workloads: {
      type: "list",
      description:
        "The evicted pods' owners with their counts before the drain, to pass to wait_for_workloads.",
    },
  },
  examples: {
    "Drain a node": { name: "node1", delete_options: { ignore_daemonsets: true }, timeout: "5m" },
    "Drain it with no downtime for single replicas, critical pods last": {
      name: "node1",
      surge: true,
      evict_order: "priority",
      wait_for_jobs: "2m",
      delete_options: { ignore_daemonsets: true, delete_emptydir_data: true },
    },
    "Uncordon it": { name: "node1", state: "uncordon" },
  },
});
