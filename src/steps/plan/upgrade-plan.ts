import { InputError } from "../../core/errors.ts";
import { type Finding } from "../../core/findings/finding.ts";
import { NodeDirectory } from "../../core/kube/node-names.ts";
import { kubeletVersionOf, type Node } from "../../core/kube/objects.ts";
import { compareNames } from "../../core/plan/model.ts";
import type { PlannedNode, PlanOutline } from "../../core/plan/outline.ts";
import type { Settings } from "../../core/findings/settings.ts";
import type { Impact } from "../../core/plan/impact.ts";
import { countOf, plan, verdictOf, type Plan, type Roll } from "../../core/plan/plan.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { isControlPlane, zoneOf } from "../../core/plan/simulate/waves.ts";
import { isFinished } from "../../core/kube/pods.ts";
import { isDone } from "../../core/roll/agenda.ts";
import { isOut, unfinished } from "../../core/roll/node-record.ts";
import { matches, parseSelector } from "../../core/kube/selector.ts";
import { count, groupBy } from "../../core/text.ts";
import type { command } from "../../options/commands/upgrade-plan.ts";
import { podPolicyOf, timeoutOf, type DrainOptions } from "../../options/drain-options.ts";
import { DEFAULT_TIMEOUT } from "../../options/shared.ts";
import type { ArgsOf } from "../../options/table.ts";
import { readCluster } from "../snapshot/read-cluster.ts";
import { settingsToPass } from "./settings.ts";
import type { Step } from "../shared/step.ts";

export { readCluster, type ClusterState, type Plan };

type Args = ArgsOf<typeof command.options>;

/** Pure, and the same for the same state. A plan that is not feasible has the settings that would pass it. */
export function planRoll(
  state: ClusterState,
  { drain, ...roll }: Roll & { drain: DrainOptions },
): Plan & { settings?: Settings } {
  const planWith = (options: DrainOptions): Plan => {
    const policy = podPolicyOf(options);
    return plan(state, roll, { policy, timeout: policy.gracePeriod === undefined ? timeoutOf(options) : 0 });
  };
  const planned = planWith(drain);
  if (planned.feasible) return planned;
  return {
    ...planned,
    settings: settingsToPass(planned.findings, drain, (options) => planWith(options).findings),
  };
}

export const upgradePlan: Step<Args, PlanOutline & Impact & { settings?: Settings }> = async (
  context,
  args,
) => {
  const { snapshot, target_version } = args;
  const state =
    snapshot === undefined
      ? await readCluster(context.within(args.timeout ?? DEFAULT_TIMEOUT))
      : await (await import("../../files/snapshot.ts")).readSnapshot(snapshot, context.signal);

  const chosen = choose(state.nodes, args).sort((a, b) => compareNames(a.metadata.name, b.metadata.name));
  const isUpToDate = (node: Node): boolean => isDone(node, undefined, target_version);
  const names = (nodes: Node[]): string[] => nodes.map(({ metadata }) => metadata.name);
  const planned = planRoll(state, {
    nodes: names(chosen.filter((node) => !isUpToDate(node))),
    inProgress: names(chosen.filter(isOut)),
    maxUnavailable: countOf(args.max_unavailable, chosen.length),
    targetVersion: target_version,
    drain: args,
    accept: args.accept,
    now: Date.parse(state.takenAt ?? "") || context.clock.now(),
  });

  const { feasible, waves, findings, maxUnavailable, impact, settings } = planned;

  const upToDate = names(chosen.filter(isUpToDate));
  const size = `${count(waves.flat().length, "node")} in ${count(waves.length, "wave")}`;
  const done =
    upToDate.length > 0
      ? `; ${count(upToDate.length, "node is", "nodes are")} already at ${target_version}`
      : "";
  return {
    msg: `the roll of ${size} ${verdictOf(planned)}${done}`,
    findings: [...findings, ...state.nodes.filter(isOut).map(leftByRoll)],
    feasible,
    waves,
    max_unavailable: maxUnavailable,
    up_to_date: upToDate,
    nodes: describe(chosen, state),
    target_version,
    server_version: state.serverVersion,
    taken_at: state.takenAt,
    read_from: snapshot ?? (await context.server()),
    assumes: assumptionsOf(args),
    ...impact,
    settings,
  };
};

function leftByRoll(node: Node): Finding {
  const remedy = "run the playbook again, which finishes it first";
  return { ...unfinished(node, "warning", remedy), node: node.metadata.name };
}

/** The options that are set and that bear on the verdict. */
function assumptionsOf({
  delete_options,
  surge,
  pod_selectors,
  discard_emptydir,
  force_pods,
  accept,
}: Args): string[] {
  const { ignore_daemonsets, force, delete_emptydir_data, disable_eviction } = delete_options;
  const switches = { ignore_daemonsets, force, delete_emptydir_data, disable_eviction, surge };
  return [
    ...Object.entries(switches).flatMap(([name, isOn]) => (isOn ? [name] : [])),
    ...Object.entries({ pod_selectors, discard_emptydir, force_pods, accept }).flatMap(([name, values]) =>
      values?.length ? [`${name}: ${values.join(", ")}`] : [],
    ),
  ];
}

function choose(all: Node[], { nodes, selector }: Args): Node[] {
  if (nodes) {
    const directory = new NodeDirectory(all);
    return [...new Set(nodes.map((name) => directory.require(name)))];
  }
  const wanted = parseSelector(selector ?? "");
  const chosen = all.filter(({ metadata }) => matches(wanted, metadata.labels));
  if (chosen.length > 0) return chosen;
  throw new InputError(selector ? `no node matches the selector "${selector}"` : "the cluster has no nodes");
}

function describe(nodes: Node[], { objects }: ClusterState): PlannedNode[] {
  const pods = groupBy(objects.Pod?.filter((pod) => !isFinished(pod)) ?? [], ({ spec }) => spec?.nodeName);
  return nodes.map((node) => ({
    name: node.metadata.name,
    zone: zoneOf(node),
    control_plane: isControlPlane(node),
    kubelet_version: kubeletVersionOf(node),
    pods: pods.get(node.metadata.name)?.length ?? 0,
  }));
}
