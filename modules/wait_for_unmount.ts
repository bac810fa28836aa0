import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/wait-for-unmount.ts";
import { waitForUnmount } from "../src/steps/storage/wait-for-unmount.ts";

runModule(command, waitForUnmount);
