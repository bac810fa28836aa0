import { leavingKeeper } from "../src/ansible/keeper.ts";
import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/roll.ts";
import { roll } from "../src/steps/roll/roll.ts";

runModule(command, leavingKeeper(roll));
