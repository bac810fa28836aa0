import { timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "snapshot",
  summary: "Print what a plan needs to know of the cluster",
  description: [
    "slipway plan --snapshot reads it in place of the cluster.",
    "It holds names, labels, node addresses, requests and scheduling rules: no secret, environment value, command or image.",
  ],
  options: { timeout },
  returns: { snapshot: { type: "dict", description: "A List of shrunken objects, with a format version." } },
  examples: {},
});
