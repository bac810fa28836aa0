import type { command } from "../options/commands/manage-node.ts";
import type { ArgsOf } from "../options/table.ts";
import { setSchedulable } from "./cordon.ts";
import { findNodes } from "./find-node.ts";
import type { Step } from "./step.ts";

export const manageNode: Step<ArgsOf<typeof command.options>, object> = async (context, args) => {
  const nodes = await findNodes(context, args.node, args.selector);
  return setSchedulable(context, nodes, {
    schedulable: args.schedulable ?? false,
    ownedOnly: args.owned_only,
  });
};
