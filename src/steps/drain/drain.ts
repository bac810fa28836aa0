import { listed } from "../../core/text.ts";
import type { command } from "../../options/commands/drain.ts";
import { limitOf, timeoutOf } from "../../options/drain-options.ts";
import type { ArgsOf } from "../../options/table.ts";
import { setSchedulable } from "./cordon.ts";
import { drainNodes, type Drained } from "./drain-nodes.ts";
import { findNodes } from "../shared/find-node.ts";
import type { Step } from "../shared/step.ts";

export const drain: Step<ArgsOf<typeof command.options>, Drained> = async (outer, args) => {
  const limited = outer.within(limitOf(args) ?? 0);
  const context = limited.within(timeoutOf(args));
  const nodes = await findNodes(context, args.name === undefined ? args.nodes : [args.name], args.selector);
  if (args.state === "drain") {
    const drained = await drainNodes(limited, nodes, args);
    const cordoned = drained.nodes.filter(({ schedulable }) => !schedulable).map(({ name }) => name);
    if (!drained.failed || !context.write.stores || cordoned.length === 0) return drained;
    const left = `Still cordoned: ${listed(cordoned)}; drain again, or uncordon to give up`;
    return { ...drained, msg: `${drained.msg}. ${left}` };
  }

  const wanted = { schedulable: args.state === "uncordon", ownedOnly: args.owned_only };
  const outcome = await setSchedulable(context, nodes, wanted);
  return { ...outcome, result: outcome.msg, pods: [], workloads: [] };
};
