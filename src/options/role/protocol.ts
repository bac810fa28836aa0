import type { Table } from "../table.ts";

/** What the role and the roll module say to each other. */

const failure = {
  task: { type: "string", required: true, description: "The task that failed." },
  error: { type: "text", required: true, description: "What it said." },
} as const satisfies Table;

export const hostReport = {
  problems: { type: "list", description: "For the role: why the host cannot be upgraded." },
  warnings: { type: "list", description: "For the role: what its preflight hooks warn of." },
  variables: { type: "list", description: "For the role: the names of its slipway_ variables." },
  settings: {
    type: "mapping",
    description: "For the role: a digest of each setting that all hosts must share.",
  },
  survey: { type: "mapping", description: "For the role: what decides whether its node will start." },
  shows_volumes: {
    type: "boolean",
    description: "For the role: whether its mount table has a kubelet's mounts.",
  },
  hooks: { type: "list", description: "For the role: the hooks for which it has task files." },
  mountinfo: { type: "text", description: "For the role: its mount table." },
  reread: { type: "boolean", description: "For the role: whether its mounts have been waited for." },
  upgraded: {
    type: "boolean",
    description: "For the role: whether its tasks ran to their end under the permit.",
  },
  etcd_snapshot: { type: "string", description: "For the role: where it saved etcd." },
  error: {
    type: "mapping",
    description: "For the role: its latest failure.",
    options: { ...failure, in_handler: { type: "boolean", description: "Whether that was a handler." } },
  },
} as const satisfies Table;

export const roleProtocol = {
  in_role: {
    type: "boolean",
    default: false,
    description:
      "For the role: print what each step does, hand errors on, and keep the lock until the step release.",
  },
  then: {
    type: "string",
    choices: ["drain", "settle", "release"],
    description: "For the role: a step to take next, in the same process.",
  },
  errors: {
    type: "mappings",
    default: [],
    description: "For the role: the errors that the step before returned.",
    options: { node: { type: "string", description: "The node, if it concerns just one." }, ...failure },
  },
  pausing: {
    type: "boolean",
    default: false,
    description: "For the role: what the step before returned as pausing.",
  },
  troubled: { type: "mapping", description: "For the role: what the step before returned as troubled." },
  expected_hosts: {
    type: "list",
    default: [],
    description: "For the role: the hosts that must be among hosts.",
  },
  batches: {
    type: "mapping",
    description: "For the role: the number of each host's batch, where the play's batches are the waves.",
  },
  report: {
    type: "string",
    description: "For the role: where it will write the HTML page that begin and finish then return.",
  },
  keeper: {
    type: "mapping",
    description: "For the role: asks begin to leave a process that keeps the lock while the run lives.",
    options: {
      follow: { type: "integer", required: true, description: "The process id of ansible-playbook." },
      permit: {
        type: "string",
        required: true,
        description: "The file to keep for as long as the lock is held.",
      },
    },
  },
} as const satisfies Table;
