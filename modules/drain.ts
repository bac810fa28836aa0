import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/drain.ts";
import { drain } from "../src/steps/drain/drain.ts";

runModule(command, drain);
