import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/recycle-check.ts";
import { recycleCheck } from "../src/steps/storage/recycle-check.ts";

runModule(command, recycleCheck);
