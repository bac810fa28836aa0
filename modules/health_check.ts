import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/health-check.ts";
import { healthCheck } from "../src/steps/gates/health-check.ts";

runModule(command, healthCheck);
