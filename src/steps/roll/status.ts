import { isCordoned } from "../../core/kube/cordon.ts";
import { isReady, kubeletVersionOf, type Node } from "../../core/kube/objects.ts";
import { isDone } from "../../core/roll/agenda.ts";
import { holdingOf, ROLL_NAME, type Holding } from "../../core/roll/lock.ts";
import { isOut, nodeRecordOf, phaseIn, type Phase } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { surgeOf } from "../../core/drain/surge.ts";
import { count } from "../../core/text.ts";
import { findSurges } from "../drain/undo-surge.ts";
import { OptionalReads } from "../shared/optional.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import type { RollArgs } from "./args.ts";
import { loadRoll } from "./store.ts";

export interface NodeStatus {
  name: string;
  /** From 1. Absent for a node that an earlier roll left out. */
  wave?: number;
  phase: Phase | "pending" | "gone";
  schedulable: boolean;
  ready: boolean;
  version?: string;
}

export interface Status {
  roll?: { id: string; state: RollRecord["state"]; target?: string; started_at: string; ended_at?: string };
  lock?: Holding;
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
  const phase = begun ?? (isDone(node, roll?.id, roll?.target) ? "done" : "pending");
  const version = kubeletVersionOf(node);
  return { name, wave, phase, schedulable: !isCordoned(node), ready: isReady(node), version };
}

export async function status(context: Context, { namespace }: RollArgs): Promise<Outcome & Status> {
  const optional = new OptionalReads();
  const [roll, lease, all, surged = []] = await Promise.all([
    loadRoll(context, namespace),
    context.read.get("Lease", { namespace, name: ROLL_NAME }),
    context.read.list("Node"),
    optional.attempt("Deployment", "surges are not shown", () => findSurges(context)),
  ]);
  const byName = new Map(all.map((node) => [node.metadata.name, node]));
  const members = (roll?.waves ?? []).flatMap((wave, index) =>
    wave.map((name) => statusOf(name, byName.get(name), roll, index + 1)),
  );
  for (const { name } of members) byName.delete(name);
  const leftOut = [...byName]
    .filter(([, node]) => isOut(node))
    .map(([name, node]) => statusOf(name, node, roll));

  const lock = holdingOf(lease, context.clock.now());
  const done = members.filter(({ phase }) => phase === "done").length;
  const state =
    roll?.state === "running"
      ? `is unfinished${lock ? "" : ", and no run is at work on it"}`
      : `has ${roll?.state === "aborted" ? "been aborted" : "finished"}`;
  const story = roll
    ? `the roll ${roll.id}${roll.target ? ` to ${roll.target}` : ""} ${state}: ${done} of ${count(members.length, "node")} done`
    : "no roll has been run";
  const held = lock ? `; the lock is held by ${lock.holder} until ${lock.expires}` : "";
  const wayOn = lock
    ? "If that run is dead, run the playbook again with slipway_takeover=true"
    : "To go on, run the playbook again";
  return {
    msg: `${story}${held}${roll?.state === "running" ? `. ${wayOn}; to give up, run slipway abort` : ""}`,
    findings: optional.findings,
    roll: roll && {
      id: roll.id,
      state: roll.state,
      target: roll.target,
      started_at: roll.startedAt,
      ended_at: roll.endedAt,
    },
    lock,
    nodes: [...members, ...leftOut],
    surges: surged.flatMap((deployment) => {
      const { namespace, name } = deployment.metadata;
      const record = surgeOf(deployment);
      return record ? [{ namespace, name, node: record.node, from: record.from, to: record.to }] : [];
    }),
  };
}
