import { readSurge } from "../../core/drain/surge.ts";
import { isCordoned } from "../../core/kube/cordon.ts";
import { isReady, kubeletVersionOf, type Node } from "../../core/kube/objects.ts";
import { duration } from "../../core/record/time.ts";
import { isDone, leftToRun, waveOf } from "../../core/roll/agenda.ts";
import { titleOfRoll } from "../../core/roll/identity.ts";
import { holdingOf, KEPT_SECONDS, ROLL_NAME, waitOf, type Holding, type Wait } from "../../core/roll/lock.ts";
import type { NodeLog } from "../../core/roll/node-log.ts";
import { isOut, mayBeBusy, nodeRecordOf, phaseIn, type Phase } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { count, listed } from "../../core/text.ts";
import type { Context } from "../../ports.ts";
import { findSurges } from "../drain/undo-surge.ts";
import { OptionalReads } from "../shared/optional.ts";
import type { Outcome } from "../shared/step.ts";
import { loadRoll } from "./store.ts";

export interface NodeStatus {
  name: string;
  /** From 1. Absent for a node that an earlier roll left out. */
  wave?: number;
  phase: Phase | "pending" | "gone" | "skipped";
  schedulable: boolean;
  ready: boolean;
  version?: string;
  failure?: NodeLog["failure"];
}

export interface RollStatus extends Pick<RollRecord, "id" | "name" | "target" | "runner" | "stop"> {
  state: RollRecord["state"] | "failed" | "paused";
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

function statusOf(
  name: string,
  node: Node | undefined,
  roll: RollRecord | undefined,
  wave?: number,
): NodeStatus {
  if (!node) return { name, wave, phase: "gone", schedulable: false, ready: false };
  const begun = isOut(node) ? nodeRecordOf(node)?.phase : phaseIn(roll?.id, node);
  const reached = begun ?? (isDone(node, roll?.id, roll?.target) ? "done" : "pending");
  return {
    name,
    wave,
    phase: reached !== "done" && roll?.skipped?.includes(name) ? "skipped" : reached,
    schedulable: !isCordoned(node),
    ready: isReady(node),
    version: kubeletVersionOf(node),
    failure: begun && nodeRecordOf(node)?.log?.failure,
  };
}

function rollStatusOf(roll: RollRecord, nodes: Node[], lock: Holding | undefined): RollStatus {
  const { id, name, target, runner, stop, pause } = roll;
  const isStopped = roll.state === "running" && !lock;
  const stopped =
    stop?.cause === "failed" ? "failed" : (pause ?? stop?.cause === "window") ? "paused" : "running";
  const wave = roll.state === "running" ? waveOf(roll, leftToRun(roll, nodes)[0]) || undefined : undefined;
  const ahead = wave && roll.estimate?.waves.slice(wave - 1 - (roll.firstWave ?? 0));
  return {
    id,
    name,
    state: isStopped ? stopped : roll.state,
    target,
    runner,
    started_at: roll.startedAt,
    ended_at: roll.endedAt,
    stop: isStopped ? stop : undefined,
    wave,
    waves: roll.waves.length,
    seconds_left: ahead ? Math.round(ahead.reduce((sum, seconds) => sum + seconds, 0)) : undefined,
  };
}

/** Completes "the roll …". */
function stateInWords({ state, wave, waves }: RollStatus, lock: Holding | undefined): string {
  if (state === "running" && lock) return `is running${wave ? `, in wave ${wave} of ${waves}` : ""}`;
  const words = {
    running: "is unfinished, and no run is at work on it",
    paused: "is paused",
    failed: "has failed",
  };
  return { ...words, finished: "has finished", aborted: "has been aborted" }[state];
}

function waysOn(
  { pause }: RollRecord,
  { state }: RollStatus,
  lock: Holding | undefined,
  isKept: boolean,
): string {
  const giveUp = "to give up, run slipway abort";
  if (lock) {
    const steer = pause ? "It will pause after this wave" : "To stop after this wave, run slipway pause";
    return `${steer}; ${giveUp}${isKept ? "" : ". If that run is dead, run the playbook again with slipway_takeover=true"}`;
  }
  const first = [pause && "run slipway resume", state === "failed" && "fix the cause"]
    .filter(Boolean)
    .join(", ");
  return `To go on, ${first && `${first}, and `}run the playbook again; to go past a node, run slipway skip NODE; ${giveUp}`;
}

export async function status(
  context: Context,
  { namespace }: { namespace: string },
): Promise<Outcome & Status> {
  const optional = new OptionalReads();
  const [record, lease, all, surged = []] = await Promise.all([
    loadRoll(context, namespace),
    context.read.get("Lease", { namespace, name: ROLL_NAME }),
    context.read.list("Node"),
    optional.attempt("Deployment", "surges are not shown", () => findSurges(context)),
  ]);
  const byName = new Map(all.map((node) => [node.metadata.name, node]));
  const members = (record?.waves ?? []).flatMap((wave, index) =>
    wave.map((name) => statusOf(name, byName.get(name), record, index + 1)),
  );
  for (const { name } of members) byName.delete(name);
  const leftOut = [...byName]
    .filter(([name, node]) => isOut(node) || record?.blocked?.includes(name))
    .map(([name, node]) => statusOf(name, node, record));

  const lock = holdingOf(lease, context.clock.now());
  const roll = record && rollStatusOf(record, all, lock);
  const done = members.filter(({ phase }) => phase === "done").length;
  const story = roll
    ? `${titleOfRoll(roll)}${roll.target ? ` to ${roll.target}` : ""} ${stateInWords(roll, lock)}: ${done} of ${count(members.length, "node")} done`
    : `no roll has been run in the namespace ${namespace}`;
  const left = roll?.seconds_left ? `, about ${duration(roll.seconds_left)} to go` : "";
  const held = lock ? `; the lock is held by ${lock.holder} until ${lock.expires}` : "";
  const nodes = [...members, ...leftOut];
  const isUntold = roll?.state === "failed" && !nodes.some(({ failure }) => failure);
  const cause = isUntold ? `; ${roll.stop?.msg}` : "";
  const busy = lock ? "" : listed(all.filter(mayBeBusy).map(({ metadata }) => metadata.name));
  const caution = busy && `; a task that had begun may still be running on ${busy}`;
  const isKept = (lease?.spec?.leaseDurationSeconds ?? 0) <= KEPT_SECONDS;
  const surges = surged.map((deployment) => ({ ...deployment.metadata, ...readSurge(deployment) }));
  return {
    msg: `${story}${left}${held}${cause}${caution}${roll && record.state === "running" ? `. ${waysOn(record, roll, lock, isKept)}` : ""}`,
    findings: [...optional.findings, ...surges.flatMap(({ warning }) => warning ?? [])],
    roll,
    lock,
    waiting: lock && waitOf(lease),
    nodes,
    surges: surges.flatMap(({ namespace, name, record }) =>
      record ? [{ namespace, name, node: record.node, from: record.from, to: record.to }] : [],
    ),
  };
}
