import { rollNamespace } from "../roll-namespace.ts";
import { timeout } from "../shared.ts";
import { defineCommand, type ArgsOf } from "../table.ts";

export const command = defineCommand({
  name: "roll",
  summary: "See where a rolling upgrade stands, and pause, resume, skip or abort it",
  description: [
    "To run a roll, use the role slipway.k8s.node_upgrade, or the playbook slipway.k8s.rolling_upgrade.",
  ],
  options: {
    step: {
      type: "string",
      required: true,
      choices: ["status", "pause", "resume", "skip", "abort"],
      description: "What to do.",
    },
    namespace: rollNamespace,
    nodes: { type: "list", default: [], description: "For skip: the nodes to go on without." },
    undo: { type: "boolean", default: false, description: "For skip: take the nodes back into the roll." },
    all: {
      type: "boolean",
      default: false,
      description: "For abort: also lift the cordons that slipway set outside a roll.",
    },
    timeout,
  },
  returns: {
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

export type RollArgs = ArgsOf<typeof command.options>;
