import { rollNamespace } from "../roll-namespace.ts";
import { timeout } from "../shared.ts";
import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "history",
  summary: "List the last 12 rolls",
  description: ["The newest is first. slipway report gives the record of one."],
  options: { namespace: rollNamespace, timeout },
  returns: {
    rolls: {
      type: "list",
      description:
        "Each roll's id, name, state, target, runner, started_at, ended_at, etcd_snapshot, nodes_total and nodes_done.",
    },
  },
  examples: {},
});
