import { randomBytes } from "node:crypto";
import { isCordoned } from "../../core/kube/cordon.ts";
import { isReady, type Node } from "../../core/kube/objects.ts";
import { componentsBehind } from "../../core/kube/version.ts";
import { isDone } from "../../core/roll/agenda.ts";
import { isOut, phaseIn } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import type { Context } from "../../ports.ts";
import { finishedRoll } from "../record/history.ts";
import { brokenVolumes } from "../storage/recycle-check.ts";
import { type RollArgs } from "./args.ts";
import { type Member } from "./hosts.ts";
import { nameOf } from "./members.ts";
import { type RunPlan } from "./plan-run.ts";
import { timeOf } from "./store.ts";

/** The roll's record as a run that begins will store it. */

/** A new roll, or the one that is joined, as a run finds it. */
export async function draftRoll(
  context: Context,
  nodes: Node[],
  joined: RollRecord | undefined,
  args: RollArgs,
): Promise<RollRecord> {
  const inService = nodes.filter((node) => !isOut(node));
  const tasks = [...new Set((args.hosts ?? []).flatMap((host) => host.tasks ?? []))];
  const found = {
    startedAt: timeOf(context),
    brokenVolumes: joined?.state === "running" ? joined.brokenVolumes : await brokenVolumes(context),
    unreadyNodes: inService.filter((node) => !isReady(node)).map(nameOf),
    cordonedNodes: inService.filter(isCordoned).map(nameOf),
  };
  return {
    id: randomBytes(4).toString("hex"),
    name: args.name,
    target: args.target_version,
    waves: [],
    maxUnavailable: 1,
    ...found,
    ...joined,
    ...(joined && joined.state !== "running" && { ...found, startedAt: joined.startedAt }),
    tasks: [...new Set([...(joined?.tasks ?? []), ...tasks])],
    state: "running",
    endedAt: undefined,
    stop: undefined,
  };
}

/** The members' nodes that have work left. One that a roll has begun on is always finished, unless it is skipped. */
export async function pendingAmong(
  context: Context,
  members: Member[],
  state: ClusterState,
  roll: RollRecord,
  args: RollArgs,
): Promise<Node[]> {
  const { name, namespace, target_version: target } = args;
  const doneBefore = new Set(name === undefined ? [] : (await finishedRoll(context, namespace, name))?.nodes);
  const behind = target === undefined ? undefined : componentsBehind(state.objects.Pod ?? [], target);
  const isPending = ({ host, node }: Member): boolean => {
    if (roll.skipped?.includes(nameOf(node))) return false;
    if (isOut(node) || phaseIn(roll.id, node)) return !isDone(node, roll.id, target);
    if (host.needed === false || doneBefore.has(nameOf(node))) return false;
    return !isDone(node, roll.id, target) || Boolean(behind?.has(nameOf(node)));
  };
  return members.filter(isPending).map(({ node }) => node);
}

type Forecast = NonNullable<RollRecord["predicted"]>;

function after(before: number[] = [], { seconds, waves }: Forecast): Forecast {
  return { seconds: before.reduce((sum, one) => sum + one, seconds), waves: [...before, ...waves] };
}

/** The roll with this run's waves last. Before them stand the nodes that are done, and those of other runs. */
export function withWaves(
  roll: RollRecord,
  { waves, blocked, plan }: RunPlan,
  members: Member[],
  nodes: Node[],
): RollRecord {
  const planned = new Set([...waves.flat(), ...blocked]);
  const ours = new Set(members.map(({ node }) => nameOf(node)));
  const staying = new Set(
    nodes
      .filter(
        (node) => !ours.has(nameOf(node)) || phaseIn(roll.id, node) || roll.skipped?.includes(nameOf(node)),
      )
      .map(nameOf),
  );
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
    estimate,
    predicted:
      estimate && hasGrown
        ? after(roll.predicted?.waves.slice(0, earlier.length), estimate)
        : (roll.predicted ?? estimate),
  };
}
