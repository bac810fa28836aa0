import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/wait-for-workloads.ts";
import { waitForWorkloads } from "../src/steps/workloads/wait-for-workloads.ts";

runModule(command, waitForWorkloads);
