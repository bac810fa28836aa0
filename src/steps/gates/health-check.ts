import { accepting } from "../../core/findings/finding.ts";
import type { GateState } from "../../core/gates/gate.ts";
import type { command } from "../../options/commands/health-check.ts";
import type { ArgsOf } from "../../options/table.ts";
import type { Step } from "../shared/step.ts";
import { waitForGates } from "./wait-for-gates.ts";

export const healthCheck: Step<ArgsOf<typeof command.options>, { gates: GateState[] }> = async (
  context,
  args,
) => {
  const outcome = await waitForGates(context, args);
  // As with every wait, a single look fails nothing.
  return context.write.stores
    ? outcome
    : { ...outcome, findings: accepting(outcome.findings, ["GateClosed"]) };
};
