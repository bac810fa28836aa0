import { gateLines } from "../core/gates/gate.ts";
import { command } from "../options/commands/health-check.ts";
import { subcommand } from "./subcommand.ts";

export const healthCheck = subcommand({
  command,
  step: async () => (await import("../steps/gates/health-check.ts")).healthCheck,
  examples: [
    ["health-check --timeout 30m", "Wait until storage and databases are healthy"],
    ["health-check --dry-run", "Show each gate's state now"],
  ],
  present: async ({ gates }, { output, usual }) =>
    output === "text" && gates?.length ? [...gateLines(gates), usual].join("\n") : undefined,
});
