import { gateOptions } from "../gate-options.ts";
import { accept, failOn, timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "health_check",
  summary: "Wait until every health gate is open",
  description: [
    "A gate is a kind of object with a CEL expression, or a Prometheus query. " +
      "One that fails, matches no object or cannot be read is closed.",
    "Gates for Rook Ceph, Longhorn, CloudNativePG, Zalando, Strimzi and ECK are built in, " +
      "and apply wherever their objects exist. It only reads.",
  ],
  patience: 20,
  options: {
    ...gateOptions,
    soak: {
      type: "duration",
      default: 0,
      description: "How long the gates must then stay open. One that closes in that time fails the step.",
    },
    timeout,
    fail_on: failOn,
    accept,
  },
  returns: {
    gates: { type: "list", description: "Each gate's name, whether it is open, and the reason." },
  },
  examples: {
    "Wait until storage and databases are healthy": { timeout: "30m" },
    "Wait until no node reports memory pressure": {
      gates: [
        {
          name: "memory",
          resource: { api_version: "v1", kind: "Node" },
          expr: "status.conditions.exists(c, c.type == 'MemoryPressure' && c.status == 'False')",
        },
      ],
    },
  },
});
