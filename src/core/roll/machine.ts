import { nodeRecordOf } from "./node-record.ts";
import type { RollRecord, Stop } from "./roll-record.ts";
import type { NodeState, OpenState } from "./state.ts";

/**
 * What a run does next. Ansible brings hosts in batches, and each batch has one turn. Within it the steps below
 * are taken in order, each at most once for a host, so a turn always ends.
 */

/** What went wrong. Its node is left alone from then on, and one with no node halts all. */
export interface Failure {
  node?: string;
  task: string;
  error: string;
  /** The first finding behind it, for those who did not see the run's output. */
  detail?: string;
}

/** What a host of the batch says of itself. */
export interface HostReport {
  name: string;
  node?: string;
  /** The hooks that it has, and the steps on hosts that it has been through. */
  hooks?: string[];
  did?: string[];
  needed?: boolean;
  error?: Failure;
}

export interface Turn {
  /** `begin` has all hosts, and takes no node out. `end` follows the last wave of the playbook. */
  part: "begin" | "wave" | "after_control_plane" | "end";
  /** The nodes whose turn it is. */
  wave: string[];
  /** Whether no batch follows. */
  isLast: boolean;
  /** By step in the cluster: the hosts for which it has been taken. */
  did: Partial<Record<string, string[]>>;
  /** What the hosts were last told to do. */
  order?: Pick<Action, "step" | "hosts">;
  /** By node: why its on_failure hooks are due. */
  troubled: Record<string, Failure>;
  /** By node: a string for each mount that is in its table for as long as it holds the node up. */
  held: Record<string, string[]>;
  /** The nodes whose handlers an earlier attempt may have left unrun. */
  interrupted: string[];
  /** When the wave may leave the load balancers. Absent where it stays in them until its tasks begin. */
  leavesAt?: number;
}

/** What a run knows that the cluster does not. The role hands it from call to call, and a rerun needs none of it. */
export interface Run {
  holder: string;
  /** The roll as it was last seen. */
  roll: RollRecord;
  /** Check mode: nothing is stored, and no task but a preflight runs. */
  isRehearsal: boolean;
  /** What could stop the roll although its plan is feasible. */
  doubts: string;
  hasKeeper: boolean;
  usesBalancers: boolean;
  /** The nodes that have yet to have their turn, and those of the run that are of the control plane. */
  ahead: string[];
  controlPlane: string[];
  /** Seconds, by node. */
  soaks: Record<string, number>;
  /** Whether the hook after_control_plane is still to run. */
  owesHook: boolean;
  turn: Turn;
  failures: Failure[];
  pause?: Stop;
  outcome?: { state: "finished" | "failed" | "paused" | "open"; msg: string };
}

/** One host of the batch, as the rules see it. */
interface Place {
  host: HostReport;
  run: Run;
  state?: NodeState;
  /** Its node is of this turn's wave, and nothing has held it back. */
  goes: boolean;
  did(step: string): boolean;
  has(hook: string): boolean;
  /** The nodes of the wave that the roll has not gone past. */
  wave: NodeState[];
}

const isOut = ({ phase }: NodeState): boolean => phase === "cordoned" || phase === "upgrading";
const isSound = ({ failures, pause }: Run): boolean => failures.length === 0 && !pause;
const isOnCourse = ({ goes, run }: Place): boolean => goes && isSound(run);
const isToDo = ({ state, run, goes }: Place): boolean =>
  isSound(run) && (goes || (run.turn.part === "begin" && run.ahead.includes(state?.name ?? "")));
const isUnneeded = ({ host, state }: Pick<Place, "host" | "state">): boolean =>
  host.needed === false && state?.phase === "pending";
const isPermitted = ({ phase, node }: NodeState, { holder }: Run): boolean =>
  phase === "upgrading" && nodeRecordOf(node!)?.upgradedBy === holder;
const isHookTurn = ({ run }: Place): boolean =>
  run.turn.part === "after_control_plane" && run.owesHook && isSound(run);

type Rule<On, Step> = { on: On; step: Step; due: Due };
type Due = (place: Place) => boolean;
const onHosts = <const Step>(step: Step, due: Due): Rule<"hosts", Step> => ({ on: "hosts", step, due });
const inCluster = <const Step>(step: Step, due: Due): Rule<"cluster", Step> => ({ on: "cluster", step, due });

const rules = [
  onHosts("look", (p) => isToDo(p) && (p.goes || (p.has("prepare") && isOut(p.state!)))),
  onHosts("preflight", (p) => isToDo(p) && p.has("preflight")),
  onHosts("prepare", (p) => isToDo(p) && p.has("prepare")),
  inCluster("leaveOut", (p) => p.run.turn.wave.includes(p.state?.name ?? "") && isUnneeded(p)),
  inCluster("noteGone", (p) => p.state?.phase === "gone" && p.wave.includes(p.state)),
  inCluster("admit", isOnCourse),
  inCluster("cordon", (p) => isOnCourse(p) && (p.state!.phase === "pending" || isOut(p.state!))),
  onHosts("before_drain", (p) => p.goes && p.did("cordon") && p.has("before_drain")),
  inCluster("drain", (p) => p.goes && p.did("cordon") && (isOut(p.state!) || p.run.isRehearsal)),
  onHosts("read", (p) => p.goes && p.did("drain")),
  inCluster("permit", (p) => p.goes && p.did("drain")),
  onHosts("reread", (p) => p.goes && p.state!.name in p.run.turn.held),
  inCluster("permitAgain", (p) => p.goes && p.did("drain") && Object.keys(p.run.turn.held).length > 0),
  onHosts("upgrade", (p) => p.goes && p.did("permit") && isPermitted(p.state!, p.run)),
  inCluster("verify", (p) => p.goes && p.did("upgrade")),
  onHosts("after_uncordon", (p) => p.goes && p.state!.phase === "verified" && p.has("after_uncordon")),
  inCluster("settle", (p) => isOnCourse(p) && p.state!.phase === "verified" && !p.wave.some(isOut)),
  inCluster("noteUnfinished", (p) => isOnCourse(p) && p.state!.phase !== "done"),
  onHosts("on_failure", (p) => isSound(p.run) && p.has("on_failure") && Boolean(troubleOf(p.run, p.host))),
  inCluster("admitHook", isHookTurn),
  onHosts("after_control_plane", (p) => isHookTurn(p) && p.has("after_control_plane")),
  inCluster("closeHook", isHookTurn),
];

/** The steps that check mode takes too. */
const REHEARSED = ["preflight", "cordon", "drain", "settle"];

type Step = (typeof rules)[number] | Rule<"cluster", "finish"> | Rule<"hosts", "on_finish">;
export type ClusterStep = Extract<Step, { on: "cluster" }>["step"];
export type Action = Pick<Step, "on" | "step"> & { hosts: string[]; nodes: NodeState[] };

/** What a before_drain hook did must be undone for a node that is skipped after its cordon, too. */
export function troubleOf({ turn, roll }: Run, { name, node = "" }: HostReport): Failure | undefined {
  const wasSkipped = turn.did.cordon?.includes(name) && roll.skipped?.includes(node);
  return turn.troubled[node] ?? (wasSkipped ? { task: "slipway skip", error: "it was skipped" } : undefined);
}

/** Once a run has its outcome, only the last hooks are left, and they need no state. */
export function nextAtEnd(run: Run, hosts: HostReport[]): Action | undefined {
  const owing = (step: "on_failure" | "on_finish", candidates: HostReport[]): Action | undefined => {
    const due = candidates.filter(({ hooks, did }) => hooks?.includes(step) && !did?.includes(step));
    const isDue = due.length > 0 && run.turn.order?.step !== step;
    return isDue ? { on: "hosts", step, hosts: due.map(({ name }) => name), nodes: [] } : undefined;
  };
  if (!run.outcome || run.isRehearsal || run.turn.order?.step === "on_finish") return undefined;
  const troubled = hosts.filter((host) => troubleOf(run, host));
  return owing("on_failure", troubled) ?? owing("on_finish", hosts.slice(0, 1));
}

/** The turn's nodes that the roll has not gone past. */
export function waveOf({ nodes }: OpenState, { turn }: Run): NodeState[] {
  return turn.wave.flatMap((name) => nodes.get(name) ?? []).filter((one) => !one.passedOver);
}

export function hasFailed(failures: Failure[], name: string | undefined): boolean {
  return failures.some(({ node }) => node === undefined || node === name);
}

/** Nothing where the turn is over. */
export function next(state: OpenState, run: Run, hosts: HostReport[]): Action | undefined {
  const wave = waveOf(state, run);
  const places = hosts.map((host): Place => {
    const own = state.nodes.get(host.node ?? "");
    const isHeldBack = hasFailed(run.failures, own?.name) || run.pause || isUnneeded({ host, state: own });
    return {
      ...{ host, run, wave, state: own, goes: own?.node !== undefined && wave.includes(own) && !isHeldBack },
      did: (step) => Boolean(run.turn.did[step]?.includes(host.name) || host.did?.includes(step)),
      has: (hook) => Boolean(host.hooks?.includes(hook)),
    };
  });
  for (const { on, step, due } of rules.filter((one) => !run.isRehearsal || REHEARSED.includes(one.step))) {
    const taken = places.filter((place) => !place.did(step) && due(place));
    const nodes = taken.flatMap((place) => place.state ?? []);
    if (taken.length > 0) return { on, step, hosts: taken.map(({ host }) => host.name), nodes };
  }
  const isThrough = run.ahead.length === 0 && (!run.owesHook || run.isRehearsal);
  const isOver = !isSound(run) || isThrough || run.turn.isLast;
  return isOver ? { on: "cluster", step: "finish", hosts: [], nodes: [] } : undefined;
}

/** A new batch's turn. */
export function withTurn(
  run: Omit<Run, "turn">,
  part: Turn["part"],
  hosts: HostReport[],
  isLast = false,
): Run {
  const present = new Set(part === "wave" ? hosts.map(({ node }) => node) : []);
  const wave = run.ahead.filter((name) => present.has(name));
  const turn = { part, wave, isLast, did: {}, troubled: {}, held: {}, interrupted: [] };
  return { ...run, ahead: run.ahead.filter((name) => !present.has(name)), turn };
}

/** Keeps the first failure of each node, and the first that has none. */
export function withFailures(run: Run, failures: Failure[]): Run {
  const all = [...run.failures, ...failures];
  return { ...run, failures: all.filter(({ node }, at) => all.findIndex((one) => one.node === node) === at) };
}

/**
 * The run, once the hosts have reported. Ansible drops a host that is unreachable, or that a task has ended,
 * without a word to the role, so one that had an order and does not say that it followed it has failed.
 */
export function withReports(run: Run, hosts: HostReport[]): Run {
  const { order } = run.turn;
  const ordered = new Set(order?.hosts);
  const error = "its tasks did not run to their end: it became unreachable, or a meta task ended it";
  const failures = hosts.flatMap(({ name, node = name, did, error: own }): Failure[] => {
    if (own) return [{ node, task: own.task, error: own.error }];
    return ordered.has(name) && !did?.includes(order!.step) ? [{ node, task: order!.step, error }] : [];
  });
  return withFailures(run, failures);
}

/** What a step in the cluster tells the run. */
export type Effects = Partial<Pick<Run, "failures" | "pause" | "outcome" | "owesHook">> & {
  turn?: Partial<Pick<Turn, "wave" | "troubled" | "held" | "interrupted" | "leavesAt">>;
};

export function after(run: Run, { step, hosts }: Action, { failures = [], turn, ...rest }: Effects): Run {
  const did = { ...run.turn.did, [step]: [...(run.turn.did[step] ?? []), ...hosts] };
  const troubled = { ...run.turn.troubled, ...turn?.troubled };
  const changed = { ...run.turn, ...turn, did, troubled, order: undefined };
  return withFailures({ ...run, ...rest, turn: changed }, failures);
}

/** Where the roll is to pause, now that this turn's wave is good. It does so once for each, and not at its end. */
export function pausePoint(run: Run, asked: string[]): "canary" | "control_plane" | undefined {
  const isWorker = (name: string): boolean => !run.controlPlane.includes(name);
  const point = run.turn.wave.some(isWorker) ? "canary" : run.ahead.every(isWorker) && "control_plane";
  const isDue = point && asked.includes(point) && !run.roll.past?.includes(`pause_after_${point}`);
  return isDue && run.ahead.length > 0 ? point : undefined;
}
