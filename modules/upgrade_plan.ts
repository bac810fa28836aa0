import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/upgrade-plan.ts";
import { upgradePlan } from "../src/steps/plan/upgrade-plan.ts";

runModule(command, upgradePlan);
