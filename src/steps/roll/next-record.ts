import { randomBytes } from "node:crypto";
import { isCordoned } from "../../core/kube/cordon.ts";
import { isReady, nameOf, type Node } from "../../core/kube/objects.ts";
import type { Intent } from "../../core/roll/identity.ts";
import { copiesOf, NO_RUNNER } from "../../core/roll/lost-records.ts";
import { isOut, nodeRecordOf } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { NodeState, OpenState } from "../../core/roll/state.ts";
import type { Context } from "../../ports.ts";
import { brokenVolumes } from "../storage/recycle-check.ts";
import type { Party } from "./hosts.ts";
import type { RunPlan } from "./plan-run.ts";
import { timeOf } from "./store.ts";

/** The roll's record as a run that begins will store it. */

/** A new roll, or the one that is `known`, as a run finds it. */
export async function draftRoll(
  context: Context,
  all: Node[],
  intent: Intent,
  known?: RollRecord,
): Promise<RollRecord> {
  const inService = all.filter((node) => !isOut(node));
  // A roll that only the nodes show has lost what it found at its start.
  const isWhole = known?.state === "running" && known.runner !== NO_RUNNER;
  const found = !isWhole && {
    brokenVolumes: await brokenVolumes(context),
    unreadyNodes: inService.filter((node) => !isReady(node)).map(nameOf),
    cordonedNodes: inService.filter(isCordoned).map(nameOf),
  };
  const empty = { waves: [], maxUnavailable: 1, brokenVolumes: [], unreadyNodes: [] };
  const fresh = { id: randomBytes(4).toString("hex"), startedAt: timeOf(context), ...intent, ...empty };
  const tasks = [...new Set([...(known?.tasks ?? []), ...intent.tasks])];
  return { ...(known ?? fresh), ...found, tasks, state: "running", endedAt: undefined, stop: undefined };
}

/** The roll with this run's waves last. Before them stand the nodes that are done, and those of other runs. */
export function withWaves(state: OpenState, { waves, blocked, plan }: RunPlan, party: Party): RollRecord {
  const { roll, all, nodes } = state;
  const planned = new Set([...waves.flat(), ...blocked]);
  const ours = new Set(party.nodes.map(nameOf));
  const isStaying = ({ name, node, phase }: NodeState): boolean =>
    node ? !ours.has(name) || nodeRecordOf(node)?.roll === roll.id || phase === "skipped" : phase === "done";
  const listed = new Set(roll.waves.flat());
  const earlier = [...roll.waves, (roll.blocked ?? []).filter((name) => !listed.has(name))]
    .map((wave) => wave.filter((name) => isStaying(nodes.get(name)!) && !planned.has(name)))
    .filter((wave) => wave.length > 0);
  const estimate = { seconds: plan.estimate.seconds, waves: plan.estimate.waves };
  const past = roll.predicted?.waves.slice(0, earlier.length) ?? [];
  const seconds = past.reduce((sum, one) => sum + one, estimate.seconds);
  const isSame = waves.flat().every((name) => listed.has(name));
  const vanished = new Set([...(roll.gone ?? []), ...party.gone.map(({ object }) => object.name)]);
  return {
    ...{ ...roll, waves: [...earlier, ...waves], firstWave: earlier.length, blocked, estimate },
    gone: [...vanished].filter((name) => !nodes.get(name)?.node),
    copies: copiesOf(roll, all),
    predicted: (isSame && roll.predicted) || { seconds, waves: [...past, ...estimate.waves] },
  };
}
