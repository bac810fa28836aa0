import { rollDrainOptions } from "../drain-options.ts";
import { gateOptions } from "../gate-options.ts";
import { hostReport, roleProtocol } from "../role/protocol.ts";
import { rollNamespace } from "../roll-namespace.ts";
import { accept, timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";
import { waveOptions } from "../wave-options.ts";
import { window } from "../window.ts";

export const command = defineCommand({
  name: "roll",
  summary: "Keep a rolling upgrade's lock and record, and take its nodes from phase to phase",
  description: [
    "The role slipway.k8s.node_upgrade is a thin loop around this module. On its own, use the steps status, pause, resume, skip and abort.",
    "A run calls begin; then for each wave cordon, for each of its nodes drain, upgrade and verify, and then settle; and last finish.",
    "The steps match, prepared, release and keep, and the options that begin with 'For the role', may change with the role.",
  ],
  options: {
    step: {
      type: "string",
      required: true,
      choices: [
        "begin",
        "cordon",
        "drain",
        "upgrade",
        "verify",
        "settle",
        "finish",
        "status",
        "abort",
        "pause",
        "resume",
        "skip",
        "match",
        "prepared",
        "release",
        "keep",
      ],
      description: "What to do.",
    },
    namespace: rollNamespace,
    hosts: {
      type: "mappings",
      description: "The inventory hosts to upgrade. The step begin needs them.",
      options: {
        name: { type: "string", required: true, description: "Its name in the inventory." },
        node: { type: "string", description: "Its node, where the name or address does not tell." },
        address: { type: "string", description: "Its address." },
        max_unavailable: { type: "amount", description: "Its own limit, in place of the roll's." },
        needed: { type: "boolean", description: "False leaves it out of the roll." },
        tasks: {
          type: "string",
          description: "The name of its task file, by which a later run knows the roll.",
        },
        boot_id: { type: "string", description: "For upgrade and verify: its boot ID now." },
        booted_at: { type: "integer", description: "For verify: when it booted, in seconds since 1970." },
        ...hostReport,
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
        kept: { type: "boolean", description: "Whether a keeper renews the lock between steps." },
        blocked: { type: "list", description: "The nodes that the plan passed over." },
      },
    },
    nodes: {
      type: "list",
      default: [],
      description: "The nodes to act on: a wave, or some of it.",
    },
    failures: {
      type: "list",
      default: [],
      description: "For settle: what failed in the wave, to be reported.",
    },
    max_unavailable: { type: "amount", default: 1, description: "How many nodes may be out at once." },
    target_version: { type: "version", description: "The kubelet version that each node must come back at." },
    name: { type: "string", description: "The roll's name. A run joins only the roll of that name." },
    selector: { type: "selector", description: "For begin: only the hosts whose nodes have these labels." },
    canary: {
      type: "string",
      description: "For begin: the worker to take first, by its host's or node's name.",
    },
    on_blocked: {
      type: "string",
      choices: ["stop", "skip"],
      default: "stop",
      description:
        "With skip, a node that the plan or its drain finds blocked is put back, and finish fails.",
    },
    ...gateOptions,
    ...waveOptions,
    window,
    prefer_upgraded: { type: "boolean", default: true, description: "Steer evicted pods to upgraded nodes." },
    exclude_from_load_balancers: {
      type: "boolean",
      default: false,
      description: "Label a node so that load balancers leave it out while it is upgraded.",
    },
    drain: {
      type: "mapping",
      default: {},
      description: "Arguments of the drain module. ignore_daemonsets is true unless given.",
      options: { ...rollDrainOptions, accept },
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
    ...roleProtocol,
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
        "From begin: for each of those hosts, its node's name, wave, control_plane, first_control_plane, etcd, kubelet_version, resumed and verified.",
    },
    wave: { type: "list", description: "From cordon: the wave's nodes, to pass to settle." },
    pods: { type: "list", description: "From drain: the pods, as the drain module gives them." },
    estimate: {
      type: "dict",
      description: "From begin: the seconds that the run and each of its waves will take, and the basis.",
    },
    stores: { type: "bool", description: "From begin: false in check mode." },
    roll: {
      type: "dict",
      description:
        "From status: the id, name, state (running, paused, failed, finished or aborted), target, runner, started_at, ended_at, stop, wave, waves and seconds_left of the latest roll.",
    },
    lock: {
      type: "dict",
      description: "From status: the holder and when it expires. Absent where it is free.",
    },
    waiting: {
      type: "dict",
      description: "From status: the headline of the run's wait, since when, and what it is waiting for.",
    },
    nodes: {
      type: "list",
      description: "From status: each node's name, wave, phase, schedulable, ready, version and failure.",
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
