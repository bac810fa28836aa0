import type { PodReport } from "../../core/drain/report.ts";
import { InputError } from "../../core/errors.ts";
import type { Node, Pod } from "../../core/kube/objects.ts";
import { count } from "../../core/text.ts";
import type { command } from "../../options/commands/manage-node.ts";
import type { ArgsOf } from "../../options/table.ts";
import { setSchedulable, type Scheduling } from "./cordon.ts";
import { findNodes } from "../shared/find-node.ts";
import { podsOn, type Context } from "../../ports.ts";
import type { Outcome, Step } from "../shared/step.ts";

type Args = ArgsOf<typeof command.options>;
type NodeResults = Scheduling[] | Record<string, Pod[]>;
type Action = Outcome & { nodes: NodeResults; pods?: PodReport[] };

export interface Managed {
  state: "present";
  module_results: { returncode: number; changed: boolean; cmd: string; results: string; nodes: NodeResults };
  pods?: PodReport[];
}

function checkAction({ schedulable, list_pods, evacuate }: Args): void {
  if (schedulable === undefined && !list_pods && !evacuate)
    throw new InputError("nothing to do: give schedulable, list_pods or evacuate");
  if (schedulable !== undefined && list_pods)
    throw new InputError("list_pods and schedulable cannot be used together");
  if (schedulable && evacuate)
    throw new InputError("evacuate cordons the node, so schedulable cannot be true");
}

async function listPods(
  { read }: Context,
  nodes: Node[],
  labelSelector: string | undefined,
): Promise<Action> {
  const lists = await Promise.all(
    nodes.map(async ({ metadata: { name } }) => {
      const pods = await read.list("Pod", { ...podsOn(name), labelSelector });
      return [name, pods.map((pod) => ({ apiVersion: "v1", kind: "Pod", ...pod }))] as const;
    }),
  );
  const msg = lists.map(([name, pods]) => `${name} has ${count(pods.length, "pod")}`).join("; ");
  return { msg, findings: [], nodes: Object.fromEntries(lists) };
}

async function evacuate(context: Context, nodes: Node[], args: Args): Promise<Action> {
  const { force, delete_emptydir_data, grace_period, pod_selector, timeout } = args;
  const { drainNodes } = await import("./drain-nodes.ts");
  const { result, workloads, ...action } = await drainNodes(context, nodes, {
    // oc_adm_manage_node read a grace period of 0 as none given, so it must not become a kill.
    delete_options: {
      force,
      delete_emptydir_data,
      ignore_daemonsets: true,
      terminate_grace_period: grace_period || undefined,
    },
    pod_selectors: pod_selector === undefined ? [] : [pod_selector],
    timeout,
    surge: false,
    fail_fast: false,
    wait_for_jobs: 0,
    skip_wait_for_delete_timeout: 0,
  });
  return action;
}

async function act(context: Context, nodes: Node[], args: Args): Promise<Action> {
  if (args.list_pods) return listPods(context, nodes, args.pod_selector);
  if (args.evacuate) return evacuate(context, nodes, args);
  return setSchedulable(context, nodes, {
    schedulable: args.schedulable === true,
    ownedOnly: args.owned_only,
  });
}

export const manageNode: Step<Args, Managed> = async (outer, args) => {
  checkAction(args);
  const context = outer.within(args.timeout);
  const { nodes, ...outcome } = await act(context, await findNodes(context, args.node, args.selector), args);
  const changed = context.write.journal.length > 0;
  const returncode = outcome.failed ? 1 : 0;
  return {
    ...outcome,
    state: "present",
    module_results: { returncode, changed, cmd: "slipway manage-node", results: outcome.msg, nodes },
  };
};
