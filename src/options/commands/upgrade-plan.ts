import { rollDrainOptions } from "../drain-options.ts";
import { gateOptions } from "../gate-options.ts";
import { accept, failOn, nodeSelector } from "../shared.ts";
import { defineCommand } from "../table.ts";
import { balancerOptions, waveOptions } from "../wave-options.ts";

export const command = defineCommand({
  name: "upgrade_plan",
  summary: "Predict whether a roll will finish, and choose its waves",
  description: [
    "Reads the cluster once and simulates the whole roll on a model of the scheduler, in which evicted pods land somewhere and may move again. Reports every blocker of every node at once, and writes nothing.",
    "Control-plane nodes go first, one at a time, then one canary, then waves within one pool and one zone. A node that holds a database's primary goes late.",
  ],
  options: {
    nodes: {
      type: "list",
      description:
        "The nodes to upgrade, each by name, hostname label or address. All, unless this or selector is given.",
    },
    selector: nodeSelector,
    max_unavailable: {
      type: "amount",
      default: 1,
      description: "The most nodes in a wave: a count, or a percentage of the nodes to upgrade.",
    },
    ...waveOptions,
    ...balancerOptions,
    target_version: {
      type: "version",
      description: "The kubelet version to reach. Nodes that have it are left out of the waves.",
    },
    canary: { type: "string", description: "The worker to take first, by name, hostname label or address." },
    prefer_upgraded: {
      type: "boolean",
      default: true,
      description: "Whether the roll steers evicted pods to upgraded nodes, as the role does.",
    },
    ...rollDrainOptions,
    ...gateOptions,
    snapshot: {
      type: "path",
      description:
        "A file to plan from in place of a cluster: what slipway snapshot or kubectl get prints. A - reads standard input.",
    },
    namespace: {
      type: "string",
      default: "kube-system",
      flags: ["namespace", "n"],
      description: "Where the records of earlier rolls are kept. The estimate uses their times.",
    },
    accept,
    fail_on: failOn,
  },
  exclusive: [["nodes", "selector"]],
  returns: {
    feasible: { type: "bool", description: "Whether no finding of severity error remains." },
    waves: {
      type: "list",
      description: "Lists of node names, in order. Also given for a roll that is not feasible.",
    },
    canary: { type: "str", description: "The worker that goes first, and alone." },
    max_unavailable: { type: "str", description: "The most nodes in a wave, as a number." },
    narrowed: {
      type: "list",
      description: "Each wave that has fewer nodes than max_unavailable: wave, from 1, and reason.",
    },
    estimate: {
      type: "dict",
      description:
        "How long the roll will take: seconds, waves (the seconds of each), and basis (what that rests on and leaves out).",
    },
    gates: { type: "list", description: "Each gate: its name, whether it is open, and the reason." },
    up_to_date: { type: "list", description: "The chosen nodes that are already at target_version." },
    nodes: {
      type: "list",
      description: "Each chosen node: name, zone, pool, control_plane, kubelet_version and pods.",
    },
    target_version: { type: "str", description: "As given." },
    server_version: { type: "str", description: "The API server's version, where it is known." },
    taken_at: { type: "str", description: "When the cluster was read, where that is known." },
    read_from: { type: "str", description: "The API server's URL, or the snapshot's path." },
    context: { type: "str", description: "The kubeconfig context, where it is known." },
    restarts: {
      type: "list",
      description: "Each workload that has pods evicted: kind, namespace, name, pods and replicas.",
    },
    losses: { type: "list", description: "What is lost for good: pod, workload, node and what." },
    jobs: {
      type: "list",
      description:
        "Each running Job's pod: the Job's namespace and name, node, whether the drain waits, and may_stop: whether it stops if the pod still runs then.",
    },
    dark_services: {
      type: "list",
      description:
        "Each Service that will answer nobody for a while: namespace, name, the nodes whose upgrade does it, and why. Absent where Services were not read.",
    },
    surges: { type: "list", description: "Each Deployment that is surged: namespace, name, from and to." },
    settings: {
      type: "dict",
      description:
        "For a roll that is not feasible, what would pass it: items, flags, variables (lines of YAML for the role), and unsolved (how many blockers no setting lifts).",
    },
    assumes: {
      type: "list",
      description: "The options that are set and that bear on the verdict, in words.",
    },
  },
  examples: {
    "See whether every node can be upgraded, two at a time": {
      max_unavailable: 2,
    },
    "List what stands in one node's way, without failing": {
      nodes: ["node1"],
      fail_on: "never",
    },
  },
});
