import { rollNamespace } from "../roll-namespace.ts";
import { timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "report",
  summary: "Show what a roll did, and what it cost",
  description: ["It also works while the roll is running. It does not fail because the roll did."],
  options: {
    name: { type: "string", description: "The roll's name or id. Without it, the latest roll." },
    namespace: rollNamespace,
    timeout,
  },
  returns: {
    roll: {
      type: "dict",
      description: "As history lists it, with its seconds and how many pods it evicted.",
    },
    predicted: {
      type: "dict",
      description: "The plan's seconds, and the workloads whose downtime it expected.",
    },
    waves: { type: "list", description: "Each wave's number, nodes, seconds and predicted_seconds." },
    nodes: {
      type: "list",
      description:
        "Each node's name, wave, outcome, seconds, times, phases, version_before, version_after, evicted, evictions, surges, findings and failure.",
    },
    workloads: {
      type: "list",
      description:
        "Each workload's kind, namespace, name, evicted and observed. Where its ready count fell, also ready_before, lowest_ready, seconds_at_lowest and seconds_below.",
    },
    dark_services: {
      type: "list",
      description:
        "Each Service that was dark, or that the plan said would be: namespace, name, seconds and planned.",
    },
    observed: {
      type: "dict",
      description:
        "When ready counts were watched: spans, coverage (all, part or none), and services: whether those were too.",
    },
    left_out: { type: "list", description: "What did not fit in the roll's ConfigMap." },
  },
  examples: {},
});
