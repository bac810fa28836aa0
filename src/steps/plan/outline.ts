import { isControlPlane, zoneOf } from "../../core/kube/node-roles.ts";
import { kubeletVersionOf, type Node } from "../../core/kube/objects.ts";
import { isFinished } from "../../core/kube/pods.ts";
import { compareNames } from "../../core/plan/model.ts";
import type { PlannedNode, PlanOutline } from "../../core/plan/outline.ts";
import type { Plan } from "../../core/plan/plan.ts";
import { poolsByNode } from "../../core/plan/pools.ts";
import { phaseOf } from "../../core/roll/state.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { groupBy } from "../../core/text.ts";
import type { DrainOptions } from "../../options/drain-options.ts";

/** What a plan was asked for, and where its cluster came from. */
export interface Request extends Pick<PlanOutline, "target_version" | "read_from" | "context"> {
  drain: DrainOptions;
  accept?: readonly string[];
}

/** A plan as results and reports show it. `chosen` includes the nodes that need no upgrade. */
export function outlineOf(plan: Plan, state: ClusterState, chosen: Node[], request: Request): PlanOutline {
  const { feasible, waves, maxUnavailable, narrowed, estimate, gates, impact, settings } = plan;
  const { target_version, read_from, context } = request;
  const planned = new Set(waves.flat());
  const nodes = chosen.toSorted((a, b) => compareNames(a.metadata.name, b.metadata.name));
  return {
    feasible,
    waves,
    canary: plan.canary,
    max_unavailable: maxUnavailable,
    narrowed,
    estimate,
    gates,
    up_to_date: nodes
      .filter(
        (node) => !planned.has(node.metadata.name) && phaseOf(node, { target: target_version }) === "done",
      )
      .map(({ metadata }) => metadata.name),
    nodes: describe(nodes, state, plan),
    target_version,
    server_version: state.serverVersion,
    taken_at: state.takenAt,
    read_from,
    context,
    assumes: assumptionsOf(request),
    ...impact,
    settings,
  };
}

/** The options that are set and that bear on the verdict. */
function assumptionsOf({ drain, accept }: Request): string[] {
  const { delete_options, surge, pod_selectors, discard_emptydir, force_pods } = drain;
  const { ignore_daemonsets, force, delete_emptydir_data, disable_eviction } = delete_options;
  const switches = { ignore_daemonsets, force, delete_emptydir_data, disable_eviction, surge };
  return [
    ...Object.entries(switches).flatMap(([name, isOn]) => (isOn ? [name] : [])),
    ...Object.entries({ pod_selectors, discard_emptydir, force_pods, accept }).flatMap(([name, values]) =>
      values?.length ? [`${name}: ${values.join(", ")}`] : [],
    ),
  ];
}

function describe(nodes: Node[], { objects }: ClusterState, { pools }: Plan): PlannedNode[] {
  const poolOf = poolsByNode(pools);
  const pods = groupBy(objects.Pod?.filter((pod) => !isFinished(pod)) ?? [], ({ spec }) => spec?.nodeName);
  return nodes.map((node) => ({
    name: node.metadata.name,
    zone: zoneOf(node),
    pool: poolOf.get(node.metadata.name)?.selector,
    control_plane: isControlPlane(node),
    kubelet_version: kubeletVersionOf(node),
    pods: pods.get(node.metadata.name)?.length ?? 0,
  }));
}
