import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/wait-for-unmount.ts";
import { waitForUnmount } from "../src/steps/wait-for-unmount.ts";

runModule(command, waitForUnmount);
