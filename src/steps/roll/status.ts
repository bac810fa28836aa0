import { readSurge } from "../../core/drain/surge.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { isReady, kubeletVersionOf, nameOf, refTo, type Node } from "../../core/kube/objects.ts";
import { EXCLUSION_LABEL } from "../../core/kube/services.ts";
import { STEERING_TAINT } from "../../core/plan/scheduler/steering.ts";
import { duration } from "../../core/record/time.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { KEPT_SECONDS, waitOf, type Holding, type Wait } from "../../core/roll/lock.ts";
import type { NodeLog } from "../../core/roll/node-log.ts";
import {
  busyNode,
  isDamaged,
  isHeld,
  isOut,
  mayBeBusy,
  nodeRecordOf,
  UPGRADE_ANNOTATION,
} from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import {
  leftToDo,
  rollState,
  type NodePhase,
  type NodeState,
  type RollState,
} from "../../core/roll/state.ts";
import { doneSentence } from "../../core/roll/verdict.ts";
import type { Context } from "../../ports.ts";
import { findSurges } from "../drain/undo-surge.ts";
import { OptionalReads } from "../shared/optional.ts";
import type { Outcome } from "../shared/step.ts";
import { readNodes, readStored, rollElsewhere } from "./store.ts";

export interface NodeStatus {
  name: string;
  /** From 1. Absent for a node that an earlier roll left out. */
  wave?: number;
  phase: NodePhase;
  schedulable: boolean;
  ready: boolean;
  version?: string;
  failure?: NodeLog["failure"];
}

export interface RollStatus extends Pick<RollRecord, "id" | "name" | "target" | "runner" | "stop"> {
  state: NonNullable<RollState["status"]>;
  started_at: string;
  ended_at?: string;
  /** The wave that runs or is next, of how many, and the forecast from its start to the roll's end. */
  wave?: number;
  waves: number;
  seconds_left?: number;
}

export interface Status {
  roll?: RollStatus;
  lock?: Holding;
  waiting?: Wait;
  nodes: NodeStatus[];
  surges: { namespace?: string; name: string; node: string; from: number; to: number }[];
}

function statusOf({ name, wave, phase, node }: NodeState): NodeStatus {
  if (!node) return { name, wave, phase, schedulable: false, ready: false };
  const failure = phase === "pending" ? undefined : nodeRecordOf(node)?.log?.failure;
  return {
    name,
    wave,
    phase,
    schedulable: !isCordoned(node),
    ready: isReady(node),
    version: kubeletVersionOf(node),
    failure,
  };
}

function rollStatusOf(state: RollState, roll: RollRecord): RollStatus {
  const { id, name, target, runner, firstWave = 0 } = roll;
  const isOpen = roll.state === "running";
  const wave = isOpen ? leftToDo(state).find((one) => one.wave! > firstWave)?.wave : undefined;
  const ahead = wave && roll.estimate?.waves.slice(wave - 1 - firstWave);
  return {
    ...{ id, name, state: state.status!, target, runner },
    started_at: roll.startedAt,
    ended_at: roll.endedAt,
    stop: isOpen && !state.lock ? roll.stop : undefined,
    wave,
    waves: roll.waves.length,
    seconds_left: ahead ? Math.round(ahead.reduce((sum, seconds) => sum + seconds, 0)) : undefined,
  };
}

function storyOf(state: RollState, roll: RollStatus): string {
  const words = {
    running: `is running${roll.wave ? `, in wave ${roll.wave} of ${roll.waves}` : ""}`,
    paused: state.roll?.pause ? "is paused" : "is unfinished, and no run is at work on it",
    failed: roll.stop ? "has failed" : "has failed, as its run was cut off",
    finished: "has finished",
    aborted: "has been aborted",
  };
  const left = roll.seconds_left ? `, about ${duration(roll.seconds_left)} to go` : "";
  return `${titleOfRoll(roll)}${roll.target ? ` to ${roll.target}` : ""} ${words[roll.state]}: ${doneSentence(state)}${left}`;
}

function waysOn({ roll, status: state, lock }: RollState, isKept: boolean): string {
  const giveUp = "to give up, run slipway abort";
  if (lock) {
    const steer = roll?.pause
      ? "It will pause after this wave"
      : "To stop after this wave, run slipway pause";
    return `${steer}; ${giveUp}${isKept ? "" : ". If that run is dead, run the playbook again with slipway_takeover=true"}`;
  }
  const first = [roll?.pause && "run slipway resume", state === "failed" && "fix the cause"]
    .filter(Boolean)
    .join(", ");
  return `To go on, ${first && `${first}, and `}run the playbook again; to go past a node, run slipway skip NODE; ${giveUp}`;
}

/** What a roll has left on the nodes, while no run is there to take it off, and what it has lost. */
function leftovers({ all, lock, lost }: RollState): Finding[] {
  const remedyFor = (node: Node): string =>
    `run the playbook again, or ${isOut(node) && nodeRecordOf(node)?.phase === "upgrading" ? `check the node by hand and run slipway uncordon ${nameOf(node)}` : "slipway abort"}`;
  const about = (message: string, nodes: Node[]): Finding[] =>
    nodes.map((node) => finding("warning", "NodeUnfinished", refTo("Node", node), message, remedyFor(node)));
  const idle = lock ? [] : all;
  return [
    ...about(`its annotation ${UPGRADE_ANNOTATION} was deleted or damaged`, [
      ...lost.nodes,
      ...all.filter(isDamaged),
    ]),
    ...about(
      `it still has the taint ${STEERING_TAINT.key}`,
      idle.filter(({ spec }) => spec?.taints?.some(({ key }) => key === STEERING_TAINT.key)),
    ),
    ...about(
      "autoscalers may still not remove it",
      idle.filter((node) => isHeld(node, nodeRecordOf(node))),
    ),
    ...about(
      "it is still kept out of the load balancers",
      idle.filter(
        (node) => nodeRecordOf(node)?.ownsExclusion && EXCLUSION_LABEL in (node.metadata.labels ?? {}),
      ),
    ),
    ...idle.filter(mayBeBusy).map(busyNode),
  ];
}

export async function status(
  context: Context,
  { namespace }: { namespace: string },
): Promise<Outcome & Status> {
  const optional = new OptionalReads();
  const [stored, all, surged = []] = await Promise.all([
    readStored(context, namespace),
    readNodes(context),
    optional.attempt("Deployment", "surges are not shown", () => findSurges(context)),
  ]);
  const state = rollState(all, stored, context.clock.now());
  const { lock } = state;
  const roll = state.roll && rollStatusOf(state, state.roll);
  const nodes = [...state.nodes.values()]
    .filter(({ wave, passedOver, node }) => wave ?? (passedOver || (node && isOut(node))))
    .map(statusOf);
  const other = await rollElsewhere(context, all, namespace);
  const parts = [
    roll ? storyOf(state, roll) : `no roll has been run in the namespace ${namespace}`,
    lock && `the lock is held by ${lock.holder} until ${lock.expires}`,
    roll?.state === "failed" && (state.lost.roll || !nodes.some(({ failure }) => failure)) && roll.stop?.msg,
    other?.message,
  ];
  const isKept = (stored.lease?.spec?.leaseDurationSeconds ?? 0) <= KEPT_SECONDS;
  const surges = surged.map((deployment) => ({ ...deployment.metadata, ...readSurge(deployment) }));
  return {
    msg: `${parts.filter(Boolean).join("; ")}${state.roll?.state === "running" ? `. ${waysOn(state, isKept)}` : ""}`,
    findings: [
      ...optional.findings,
      ...surges.flatMap(({ warning }) => warning ?? []),
      ...(other ? [] : leftovers(state)),
    ],
    roll,
    lock,
    waiting: lock && waitOf(stored.lease),
    nodes,
    surges: surges.flatMap(({ namespace, name, record }) =>
      record ? [{ namespace, name, node: record.node, from: record.from, to: record.to }] : [],
    ),
  };
}
