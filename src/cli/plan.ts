import type { PlanOutline } from "../core/plan/outline.ts";
import type { Result } from "../run/result.ts";
import { command } from "../options/commands/upgrade-plan.ts";
import { subcommand } from "./subcommand.ts";

export const plan = subcommand({
  command,
  step: async () => (await import("../steps/plan/upgrade-plan.ts")).upgradePlan,
  operands: { label: "NODE", many: "nodes" },
  ownFlags: { report: "Also write the plan to this file, as one self-contained HTML page." },
  examples: [
    ["plan --max-unavailable 25%", "See whether every node can be upgraded, and in which waves"],
    ["plan node1 node2 --report plan.html", "Plan two nodes, and write a page for a change ticket"],
  ],
  checkFlags: async ({ report }, { snapshot, kubeconfig }) => {
    if (report) (await import("./report-file.ts")).refuseToOverwrite(report, { snapshot, kubeconfig });
  },
  present: async (result, view) => (await import("./plan-summary.ts")).presentPlan(result, view),
  async save(result, { flags: { report } }) {
    if (!report || !result.waves) return;
    const { planPage } = await import("../report/plan-page.ts");
    (await import("./report-file.ts")).writeReport(
      report,
      planPage(result as Result & PlanOutline, result.findings),
    );
  },
});
