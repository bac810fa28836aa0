import { InputError } from "../../core/errors.ts";
import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import { NodeDirectory } from "../../core/kube/node-names.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { matches, parseSelector } from "../../core/kube/selector.ts";
import { balancerWait } from "../../core/kube/services.ts";
import { componentsBehind } from "../../core/kube/version.ts";
import type { PlanOutline } from "../../core/plan/outline.ts";
import { plan, verdictOf, type Plan, type Roll } from "../../core/plan/plan.ts";
import { poolsOf } from "../../core/plan/pools.ts";
import { limitsOf, termsOfRest } from "../../core/roll/agenda.ts";
import { isSameTarget, titleOfRoll } from "../../core/roll/identity.ts";
import { isOut, skippedNode, unfinished } from "../../core/roll/node-record.ts";
import { outageOfWaves } from "../../core/roll/outage.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { hasWorkLeft, phaseOf, rollState, stateUnder } from "../../core/roll/state.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { count } from "../../core/text.ts";
import { command } from "../../options/commands/upgrade-plan.ts";
import { limitOf, podPolicyOf, timeoutOf, type DrainOptions } from "../../options/drain-options.ts";
import { validateGates } from "../../options/gate-options.ts";
import { DEFAULT_TIMEOUT } from "../../options/shared.ts";
import type { ArgsOf } from "../../options/table.ts";
import { planGates } from "../gates/plan-gates.ts";
import { readTimings } from "../record/history.ts";
import { loadRoll } from "../roll/store.ts";
import { unlessForbidden } from "../shared/optional.ts";
import type { Step } from "../shared/step.ts";
import { readForPlan } from "../snapshot/read-for-plan.ts";
import { outlineOf } from "./outline.ts";
import { settingsToPass } from "./settings.ts";

type Args = ArgsOf<typeof command.options>;

/** Pure, and the same for the same state. A plan that is not feasible has the settings that would pass it. */
export function planRoll(
  state: ClusterState,
  { drain, patience, ...roll }: Roll & { drain: DrainOptions; patience?: number },
): Plan {
  const planWith = (options: DrainOptions): Plan =>
    plan(state, roll, {
      policy: podPolicyOf(options),
      limit: { seconds: timeoutOf(options, patience), slides: limitOf(options) === undefined },
    });
  const planned = planWith(drain);
  if (planned.feasible) return planned;
  return {
    ...planned,
    settings: settingsToPass(planned.findings, drain, (options) => planWith(options).findings),
  };
}

export const upgradePlan: Step<Args, PlanOutline> = async (context, args) => {
  const { snapshot, accept, namespace } = args;
  const reading = context.within(args.timeout ?? DEFAULT_TIMEOUT);
  await validateGates(args);
  const stored =
    snapshot === undefined ? await loadRoll(reading, namespace).catch(unlessForbidden) : undefined;
  // With no target of its own, the plan is of what is left of the unfinished roll.
  const target_version = args.target_version ?? (stored?.state === "running" ? stored.target : undefined);
  const [state, timings] =
    snapshot === undefined
      ? await Promise.all([
          readForPlan(reading, { targetVersion: target_version, nodes: args.nodes }),
          readTimings(reading, args.namespace),
        ])
      : [await (await import("../../files/snapshot.ts")).readSnapshot(snapshot, context.signal), undefined];

  const { roll, all } = rollState(state.nodes, { namespace, roll: stored }, context.clock.now());
  const open = roll?.state === "running" && isSameTarget(roll.target, target_version) ? roll : undefined;
  const chosen = choose(all, args);
  const behind = componentsBehind(state.objects.Pod ?? [], target_version);
  const goal = open ?? { target: target_version };
  const toDo = chosen.filter((node) => hasWorkLeft(node, goal, behind) && phaseOf(node, goal) !== "verified");
  const [pools, inProgress] = [poolsOf(chosen, args), toDo.filter(isOut).map(nameOf)];
  const canary = args.canary && nameOf(new NodeDirectory(state.nodes).require(args.canary));
  const rest = open && stateUnder({ all }, { ...open, ...limitsOf(pools) });
  const alone = planRoll(state, {
    ...{ nodes: toDo.map(nameOf), inProgress, pools, canary },
    ...(rest && termsOfRest(rest, { pools, inProgress, canary, accept })),
    preferUpgraded: args.prefer_upgraded,
    balancerWait: balancerWait(args, state.objects.Service),
    timings,
    gates: await planGates(reading, state, args),
    targetVersion: target_version,
    drain: args,
    accept,
    now: Date.parse(state.takenAt ?? "") || context.clock.now(),
  });
  const findings = [
    ...accepting(rest ? outageOfWaves(rest, alone.waves, accept) : [], accept),
    ...alone.findings,
  ];
  const planned = { ...alone, findings, feasible: !findings.some(isError) };
  const source =
    snapshot === undefined
      ? { read_from: await context.server(), context: await context.contextName() }
      : { read_from: snapshot };
  const outline = outlineOf(planned, state, chosen, { drain: args, accept, target_version, ...source });

  const { waves, up_to_date } = outline;
  const isNamed = (node: Node): boolean =>
    findings.some(({ code, object }) => code === "NodeUnfinished" && object.name === nameOf(node));
  const left = all.filter((node) => isOut(node) && !isNamed(node));
  const size = `${count(waves.flat().length, "node")} in ${count(waves.length, "wave")}`;
  const done =
    up_to_date.length > 0
      ? `; ${count(up_to_date.length, "node is", "nodes are")} already at ${target_version}`
      : "";
  return {
    msg: `${open ? `what is left of ${titleOfRoll(open)}, ${size},` : `the roll of ${size}`} ${verdictOf(planned)}${done}`,
    findings: [...findings, ...left.map((node) => leftByRoll(node, open))],
    ...outline,
  };
};

function leftByRoll(node: Node, roll?: RollRecord): Finding {
  if (roll?.skipped?.includes(nameOf(node))) return skippedNode(nameOf(node), node);
  const remedy = "run the playbook again, which finishes it first";
  return { ...unfinished(node, "warning", remedy), node: node.metadata.name };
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
