import { nodeSelector, timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "manage_node",
  summary: "Cordon, uncordon or evacuate nodes, or list their pods",
  description: [
    "Takes every argument of oc_adm_manage_node, and also answers to that name.",
    "A cordon records that slipway set it, so that owned_only can tell it from an admin's.",
  ],
  options: {
    node: { type: "list", description: "The nodes, each by name, hostname label or address." },
    selector: nodeSelector,
    schedulable: { type: "boolean", description: "False cordons the nodes, and true uncordons them." },
    owned_only: { type: "boolean", default: false, description: "Lift only a cordon that slipway set." },
    list_pods: { type: "boolean", default: false, description: "Return each node's pods." },
    evacuate: {
      type: "boolean",
      default: false,
      description: "Cordon the nodes and drain them, leaving DaemonSet pods in place.",
    },
    pod_selector: { type: "selector", description: "List or evacuate only the pods that match." },
    force: {
      type: "boolean",
      default: false,
      description: "Also evacuate pods that no controller would recreate.",
    },
    delete_emptydir_data: {
      type: "boolean",
      default: false,
      description: "Also evacuate pods that have emptyDir volumes, whose data is lost.",
    },
    grace_period: {
      type: "integer",
      description: "Seconds that each evacuated pod gets to stop; 0 for its own.",
    },
    dry_run: { type: "boolean", default: false, flags: [], description: "Store nothing, as in check mode." },
    debug: {
      type: "boolean",
      default: false,
      flags: [],
      description: "Accepted for oc_adm_manage_node's sake.",
    },
    timeout,
  },
  exclusive: [
    ["node", "selector"],
    ["list_pods", "evacuate"],
  ],
  oneOf: [["node", "selector"]],
  returns: {
    state: { type: "str", description: 'Always "present".' },
    module_results: {
      type: "dict",
      description:
        "returncode, changed, cmd, results (the message), and nodes: a list of name and schedulable or, under list_pods, each node's pods by its name.",
    },
    pods: { type: "list", description: "Under evacuate: each pod and its outcome, as drain returns them." },
  },
  examples: {
    "Cordon a node": { node: "node1", schedulable: false },
    "Uncordon it, unless an admin had cordoned it first": {
      node: "node1",
      schedulable: true,
      owned_only: true,
    },
    "List the pods of all Linux nodes": { selector: "kubernetes.io/os=linux", list_pods: true },
  },
});
