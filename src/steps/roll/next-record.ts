import { randomBytes } from "node:crypto";
import type { Finding } from "../../core/findings/finding.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { isReady, nameOf, type Node } from "../../core/kube/objects.ts";
import { componentsBehind } from "../../core/kube/version.ts";
import { copiesOf, NO_RUNNER } from "../../core/roll/lost-records.ts";
import { isOut, nodeRecordOf } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { isUpgradedBy, phaseOf, type NodeState, type OpenState } from "../../core/roll/state.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import type { Context } from "../../ports.ts";
import { doneUnderName } from "../record/history.ts";
import { brokenVolumes } from "../storage/recycle-check.ts";
import { tasksOf, type Member } from "./hosts.ts";
import { limitsOf, type RunPlan } from "./plan-run.ts";
import type { RoleArgs } from "./scene.ts";
import { timeOf } from "./store.ts";

/** The roll's record as a run that begins will store it. */

/** A new roll, or the one that is joined, as a run finds it. */
export async function draftRoll(
  context: Context,
  nodes: Node[],
  joined: RollRecord | undefined,
  { args, members }: { args: RoleArgs; members: Member[] },
): Promise<RollRecord> {
  const inService = nodes.filter((node) => !isOut(node));
  // A roll that only the nodes show has lost what it found at its start.
  const isWhole = joined?.state === "running" && joined.runner !== NO_RUNNER;
  const found = isWhole
    ? joined
    : {
        brokenVolumes: await brokenVolumes(context),
        unreadyNodes: inService.filter((node) => !isReady(node)).map(nameOf),
        cordonedNodes: inService.filter(isCordoned).map(nameOf),
      };
  const { name, target_version: target, tags } = args;
  return {
    ...{ id: randomBytes(4).toString("hex"), name, target, tags, waves: [], startedAt: timeOf(context) },
    ...joined,
    ...found,
    ...limitsOf(members, args),
    tasks: [...new Set([...(joined?.tasks ?? []), ...tasksOf(args)])],
    state: "running",
    endedAt: undefined,
    stop: undefined,
  };
}

/** The members' nodes that have work left. One that a roll has begun on is always finished, unless it is skipped. */
export async function pendingAmong(
  context: Context,
  members: Member[],
  { nodes, objects }: ClusterState,
  roll: RollRecord,
  args: RoleArgs,
): Promise<Node[]> {
  // With a target, only the nodes' versions count.
  const isNamed = roll.name !== undefined && roll.target === undefined;
  const doneBefore = isNamed ? await doneUnderName(context, args.namespace, roll) : new Set<string>();
  const behind = componentsBehind(objects.Pod ?? [], roll.target);
  const hosts = new Map(members.map(({ host, node }) => [nameOf(node), host]));
  return nodes.filter((node) => {
    const [name, phase] = [nameOf(node), phaseOf(node, roll)];
    if (!hosts.has(name) || roll.skipped?.includes(name)) return false;
    if (phase !== "pending" && phase !== "done") return true;
    if (hosts.get(name)!.needed === false || doneBefore.has(name)) return false;
    return phase === "pending" || (behind.has(name) && !isUpgradedBy(roll, node));
  });
}

type Forecast = NonNullable<RollRecord["predicted"]>;

function after(before: number[] = [], { seconds, waves }: Forecast): Forecast {
  return { seconds: before.reduce((sum, one) => sum + one, seconds), waves: [...before, ...waves] };
}

/** The roll with this run's waves last. Before them stand the nodes that are done, and those of other runs. */
export function withWaves(
  { roll, all, nodes }: OpenState,
  { waves, blocked, plan }: RunPlan,
  members: Member[],
  gone: Finding[],
): RollRecord {
  const planned = new Set([...waves.flat(), ...blocked]);
  const ours = new Set(members.map(({ node }) => nameOf(node)));
  const isStaying = ({ name, node, phase }: NodeState): boolean =>
    node ? !ours.has(name) || nodeRecordOf(node)?.roll === roll.id || phase === "skipped" : phase === "done";
  const staying = new Set([...nodes.values()].filter(isStaying).map(({ name }) => name));
  const listed = new Set(roll.waves.flat());
  const earlier = [...roll.waves, (roll.blocked ?? []).filter((name) => !listed.has(name))]
    .map((wave) => wave.filter((name) => staying.has(name) && !planned.has(name)))
    .filter((wave) => wave.length > 0);
  const estimate = plan.estimate && { seconds: plan.estimate.seconds, waves: plan.estimate.waves };
  const hasGrown = waves.flat().some((name) => !listed.has(name));
  return {
    ...roll,
    waves: [...earlier, ...waves],
    firstWave: earlier.length,
    blocked,
    gone: [...new Set([...(roll.gone ?? []), ...gone.map(({ object }) => object.name)])].filter(
      (name) => !nodes.get(name)?.node,
    ),
    copies: copiesOf(roll, all),
    estimate,
    predicted:
      estimate && hasGrown
        ? after(roll.predicted?.waves.slice(0, earlier.length), estimate)
        : (roll.predicted ?? estimate),
  };
}
