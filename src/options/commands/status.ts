import { rollNamespace } from "../roll-namespace.ts";
import { timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "status",
  summary: "Show where the latest roll stands",
  description: ["Its result is that of the roll module's step status."],
  options: {
    namespace: rollNamespace,
    watch: {
      type: "boolean",
      default: false,
      flags: ["watch", "w"],
      description: "Show each change until no run is at work on the roll.",
    },
    timeout: { ...timeout, description: "How long one look at the cluster may take; 0 for no limit." },
  },
  returns: {},
  examples: {},
});
