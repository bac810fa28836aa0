import { accept, failOn, timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "wait_for_workloads",
  summary: "Wait until workloads, or a node, are ready again",
  description: [
    "Waits for Deployments, StatefulSets, DaemonSets, ReplicaSets, ReplicationControllers and custom owners, " +
      "with or without a scale subresource. A controller's count is believed only when the pods agree with it.",
    "At the deadline it names the cause: the scheduler's reason, an unbound claim, a volume attached " +
      "elsewhere, an image pull, a crash loop, a quota, or a controller that does nothing.",
    "With none of workloads, namespaces, selector and node, it waits for every workload in the cluster.",
  ],
  patience: 20,
  options: {
    namespaces: {
      type: "list",
      flags: ["namespaces", "namespace", "n"],
      description: "Wait for every workload in these namespaces.",
    },
    selector: {
      type: "selector",
      flags: ["selector", "l"],
      description: "Wait for the workloads that have these labels, on themselves or on their pod template.",
    },
    workloads: {
      type: "mappings",
      description:
        "Workloads as drain returns them. Each is back at its ready count, or at what it now wants if less.",
      options: {
        apiVersion: { type: "string", description: "Needed for a custom kind only." },
        kind: { type: "string", required: true, description: "Such as Deployment." },
        namespace: { type: "string", default: "default", description: "Its namespace." },
        name: { type: "string", required: true, description: "Its name." },
        desired: { type: "integer", minimum: 0, description: "Ignored: what it wants now is read afresh." },
        ready: {
          type: "integer",
          minimum: 0,
          description: "How many pods were ready before; all where omitted.",
        },
      },
    },
    node: {
      type: "string",
      description: "Wait for this node, and the DaemonSet and static pods on it, to be ready.",
    },
    kubelet_version: {
      type: "version",
      description: "The version that the node must report, such as 1.34 or v1.34.3.",
    },
    fresh_heartbeat: {
      type: "boolean",
      default: false,
      description:
        "Believe the node only after a new heartbeat. Set it after a reboot, when Ready may be left from before.",
    },
    timeout,
    fail_on: failOn,
    accept,
  },
  returns: {
    workloads: {
      type: "list",
      description:
        "Each workload's apiVersion, kind, namespace and name, with its desired and ready pod counts.",
    },
  },
  examples: {
    "Wait for everything in a namespace": { namespaces: ["default"], timeout: "5m" },
    "Wait for a node after its reboot": { node: "node1", fresh_heartbeat: true },
  },
});
