import { command } from "../options/commands/upgrade-plan.ts";
import { subcommand } from "./subcommand.ts";

export const plan = subcommand({
  command,
  step: async () => (await import("../steps/plan/upgrade-plan.ts")).upgradePlan,
  operands: { label: "NODE", many: "nodes" },
  ownFlags: { report: "Also write the plan to this file, as one self-contained HTML page." },
  examples: [
    [
      "plan --ignore-daemonsets --max-unavailable 25%",
      "See whether every node can be upgraded, and in which waves",
    ],
    ["plan node1 node2 --surge", "Plan two nodes, with extra replicas where they help"],
  ],
  present: async (result, view) => (await import("./plan-summary.ts")).presentPlan(result, view),
});
