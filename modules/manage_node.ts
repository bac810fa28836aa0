import { runModule } from "../src/ansible/module.ts";
import { command } from "../src/options/commands/manage-node.ts";
import { manageNode } from "../src/steps/drain/manage-node.ts";

runModule(command, manageNode);
