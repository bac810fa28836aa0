import { readSurge } from "../../core/drain/surge.ts";
import { nodeFinding, type Finding } from "../../core/findings/finding.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { isReady, kubeletVersionOf, nameOf } from "../../core/kube/objects.ts";
import { EXCLUSION_LABEL } from "../../core/kube/services.ts";
import { STEERING_TAINT } from "../../core/plan/scheduler/steering.ts";
import { duration } from "../../core/record/time.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { isKept, waitOf, type Holding, type Wait } from "../../core/roll/lock.ts";
import type { NodeLog } from "../../core/roll/node-log.ts";
import {
  byHand,
  IN_ANOTHER_ROLL,
  isDamaged,
  isHeld,
  isOut,
  nodeRecordOf,
  stillBusy,
  UPGRADE_ANNOTATION,
} from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import {
  isConcerned,
  leftToDo,
  type NodePhase,
  type NodeState,
  type RollState,
} from "../../core/roll/state.ts";
import { doneSentence } from "../../core/roll/verdict.ts";
import { joined, listed } from "../../core/text.ts";
import { findSurges } from "../drain/undo-surge.ts";
import { OptionalReads } from "../shared/optional.ts";
import type { Step } from "../shared/step.ts";
import { readState } from "./store.ts";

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
  const version = kubeletVersionOf(node);
  return { name, wave, phase, schedulable: !isCordoned(node), ready: isReady(node), version, failure };
}

function rollStatusOf(state: RollState, roll: RollRecord): RollStatus {
  const { id, name, target, runner, firstWave = 0 } = roll;
  const isOpen = roll.state === "running";
  const wave = isOpen ? leftToDo(state).find((one) => one.wave! > firstWave)?.wave : undefined;
  const ahead = wave && roll.estimate?.waves.slice(wave - 1 - firstWave);
  return {
    ...{ id, name, state: state.status!, target, runner, started_at: roll.startedAt, ended_at: roll.endedAt },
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

function waysOn({ roll, status: state, lock, lease }: RollState): string {
  const giveUp = "to give up, run slipway abort";
  const first = joined([roll?.pause && "run slipway resume", state === "failed" && "fix the cause"], ", ");
  if (!lock)
    return `To go on, ${first && `${first}, and `}run the playbook again; to go past a node, run slipway skip NODE; ${giveUp}`;
  const steer = roll?.pause ? "It will pause after this wave" : "To stop after this wave, run slipway pause";
  const ifDead = ". If that run is dead, run the playbook again with slipway_takeover=true";
  return `${steer}; ${giveUp}${isKept(lease) ? "" : ifDead}`;
}

/** What a roll has lost, and what it has left on the nodes while no run is there to take it off. */
function leftovers({ all, lock, lost, roll }: RollState): Finding[] {
  return all.flatMap((node) => {
    const record = nodeRecordOf(node);
    const left = [
      node.spec?.taints?.some(({ key }) => key === STEERING_TAINT.key) &&
        `it still has the taint ${STEERING_TAINT.key}`,
      isHeld(node, record) && "autoscalers are still kept from removing it",
      record?.ownsExclusion &&
        EXCLUSION_LABEL in (node.metadata.labels ?? {}) &&
        "it is still kept out of the load balancers",
    ];
    const isLost = lost.nodes.includes(node) || isDamaged(node);
    const undo = roll?.endedAt
      ? IN_ANOTHER_ROLL
      : `run slipway skip --undo ${nameOf(node)} and the playbook again`;
    const again = roll?.skipped?.includes(nameOf(node)) ? undo : "run the playbook again";
    const remedy = `${again}, or ${isOut(node) && record?.phase === "upgrading" ? byHand(node) : "run slipway abort"}`;
    return [isLost && `its annotation ${UPGRADE_ANNOTATION} was deleted or damaged`, ...(lock ? [] : left)]
      .flatMap((message) => (message ? nodeFinding("warning", "NodeUnfinished", node, message, remedy) : []))
      .concat(lock ? [] : stillBusy(node));
  });
}

export const status: Step<{ namespace: string }, Status> = async (context, { namespace }) => {
  const optional = new OptionalReads();
  const [state, surged = []] = await Promise.all([
    readState(context, namespace),
    optional.attempt("Deployment", "surges are not shown", () => findSurges(context)),
  ]);
  const { lock, other } = state;
  const roll = state.roll && rollStatusOf(state, state.roll);
  const nodes = [...state.nodes.values()].filter(isConcerned).map(statusOf);
  const skipped = listed(nodes.flatMap(({ name, phase }) => (phase === "skipped" ? name : [])));
  const story = joined([
    roll ? storyOf(state, roll) : `no roll has been run in the namespace ${namespace}`,
    roll?.state === "failed" && state.roll?.pause && "it is paused",
    skipped && `skipped: ${skipped}`,
    lock && `the lock is held by ${lock.holder} until ${lock.expires}`,
    roll?.state === "failed" && (state.lost.roll || !nodes.some(({ failure }) => failure)) && roll.stop?.msg,
    other?.message,
  ]);
  const read = surged.map((carrier) => ({ ...carrier.metadata, ...readSurge(carrier) }));
  const surges = read.flatMap(({ namespace, name, record }) =>
    record ? [{ namespace, name, node: record.node, from: record.from, to: record.to }] : [],
  );
  const damaged = read.flatMap(({ warning }) => warning ?? []);
  const findings = [...optional.findings, ...damaged, ...(other ? [] : leftovers(state))];
  const msg = joined([story, state.roll?.state === "running" && waysOn(state)], ". ");
  return { msg, findings, roll, lock, waiting: lock && waitOf(state.lease), nodes, surges };
};
