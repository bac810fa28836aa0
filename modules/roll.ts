import { rollWithKeeper } from "../src/ansible/keeper.ts";
import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/roll.ts";

runModule(command, rollWithKeeper);
