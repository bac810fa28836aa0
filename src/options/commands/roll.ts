import { drainOptions } from "../drain-options.ts";
import { accept, timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

const { delete_options } = drainOptions;

export const command = defineCommand({
  name: "roll",
  summary: "Keep a rolling upgrade's lock and record, and take its nodes from phase to phase",
  description: [
    "The role slipway.k8s.node_upgrade is a thin loop around this module. On its own, use the steps status and abort.",
    "A run calls begin; then for each wave cordon, for each of its nodes drain, upgrade and verify, and then settle; and last finish.",
  ],
  options: {
    step: {
      type: "string",
      required: true,
      choices: ["begin", "cordon", "drain", "upgrade", "verify", "settle", "finish", "status", "abort"],
      description: "What to do.",
    },
    namespace: {
      type: "string",
      default: "kube-system",
      flags: ["namespace", "n"],
      description: "Where the roll's Lease and ConfigMap are kept.",
    },
    hosts: {
      type: "mappings",
      description: "For begin: the inventory hosts to upgrade.",
      options: {
        name: { type: "string", required: true, description: "Its name in the inventory." },
        node: { type: "string", description: "Its node, where the name or address does not tell." },
        address: { type: "string", description: "Its address." },
      },
    },
    variables: {
      type: "list",
      default: [],
      description: "For begin: the names of the slipway_ variables that are set, to catch a misspelt one.",
    },
    run: {
      type: "mapping",
      description: "What begin returned as run. The steps between begin and finish need it.",
      options: {
        id: { type: "string", required: true, description: "The roll's id." },
        holder: {
          type: "string",
          required: true,
          description: "The name under which this run holds the lock.",
        },
      },
    },
    nodes: {
      type: "list",
      default: [],
      description: "The wave's nodes, or the one node of a drain, upgrade or verify.",
    },
    failures: {
      type: "list",
      default: [],
      description: "For settle: what failed in the wave, to be reported.",
    },
    max_unavailable: { type: "amount", default: 1, description: "How many nodes may be out at once." },
    target_version: { type: "version", description: "The kubelet version that each node must come back at." },
    drain: {
      type: "mapping",
      default: {},
      description: "Arguments of the drain module. ignore_daemonsets is true unless given.",
      options: {
        ...drainOptions,
        delete_options: {
          ...delete_options,
          options: {
            ...delete_options.options,
            ignore_daemonsets: { ...delete_options.options.ignore_daemonsets, default: true },
          },
        },
        accept,
      },
    },
    lock_duration: {
      type: "duration",
      default: 3600,
      minimum: 1,
      description: "How long the lock outlives a dead run.",
    },
    takeover: {
      type: "boolean",
      default: false,
      description: "For begin: take the lock from whoever holds it.",
    },
    all: {
      type: "boolean",
      default: false,
      description: "For abort: also lift the cordons that slipway set outside a roll.",
    },
    timeout,
    accept,
  },
  returns: {
    run: {
      type: "dict",
      description: "From begin: the id and holder to pass on. Absent where there is nothing to do.",
    },
    waves: {
      type: "list",
      description: "From begin: the inventory hosts of each wave that is still to run.",
    },
    hosts: {
      type: "dict",
      description:
        "From begin: for each of those hosts, its node's name, control_plane, first_control_plane and verified.",
    },
    wave: { type: "list", description: "From cordon: the wave's nodes, to pass to settle." },
    stores: { type: "bool", description: "From begin: false in check mode." },
    roll: {
      type: "dict",
      description: "From status: the id, state, target, started_at and ended_at of the latest roll.",
    },
    lock: {
      type: "dict",
      description: "From status: the holder and when it expires. Absent where it is free.",
    },
    nodes: {
      type: "list",
      description: "From status: each node's name, wave, phase, schedulable, ready and version.",
    },
    surges: {
      type: "list",
      description: "From status: each surged Deployment's namespace, name, node, from and to.",
    },
  },
  examples: {
    "See where the roll stands": { step: "status" },
    "Give the roll up": { step: "abort" },
  },
});
