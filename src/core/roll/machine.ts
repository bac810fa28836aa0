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
  error?: { task: string; error: string };
}

export interface Turn {
  /** `begin` has all hosts, and takes no node out. `end` follows the last wave of the playbook. */
  part: "begin" | "wave" | "after_control_plane" | "end";
  /** The nodes whose turn it is. */
  wave: string[];
  /** Whether no batch follows. */
  isLast: boolean;
  /** By step in the cluster: the hosts for which it has been taken. */
  did: Partial<Record<ClusterStep, string[]>>;
  /** What the hosts were last told to do. */
  order?: HostAction;
  /** By node: why its on_failure hooks are due. */
  troubled: Record<string, Omit<Failure, "node">>;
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
  doubts: string[];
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
const isToDo = ({ state, run, goes }: Place): boolean =>
  isSound(run) && (goes || (run.turn.part === "begin" && run.ahead.includes(state?.name ?? "")));
const isUnneeded = ({ host, state }: Pick<Place, "host" | "state">): boolean =>
  host.needed === false && state?.phase === "pending";
const isHookTurn = ({ run }: Place): boolean =>
  run.turn.part === "after_control_plane" && run.owesHook && isSound(run);

/** A step that is `rehearsed` is taken in check mode too. */
const rules = [
  { on: "hosts", step: "look", due: (p) => isToDo(p) && (p.goes || (p.has("prepare") && isOut(p.state!))) },
  { on: "hosts", step: "preflight", rehearsed: true, due: (p) => isToDo(p) && p.has("preflight") },
  { on: "hosts", step: "prepare", due: (p) => isToDo(p) && p.has("prepare") },
  {
    on: "cluster",
    step: "leaveOut",
    due: (p) => p.run.turn.wave.includes(p.state?.name ?? "") && isUnneeded(p),
  },
  { on: "cluster", step: "noteGone", due: (p) => p.state?.phase === "gone" && p.wave.includes(p.state) },
  { on: "cluster", step: "admit", due: (p) => p.goes && isSound(p.run) },
  {
    on: "cluster",
    step: "cordon",
    rehearsed: true,
    due: (p) => p.goes && isSound(p.run) && (p.state!.phase === "pending" || isOut(p.state!)),
  },
  { on: "hosts", step: "before_drain", due: (p) => p.goes && p.did("cordon") && p.has("before_drain") },
  {
    on: "cluster",
    step: "drain",
    rehearsed: true,
    due: (p) => p.goes && p.did("cordon") && (isOut(p.state!) || p.run.isRehearsal),
  },
  { on: "hosts", step: "read", due: (p) => p.goes && p.did("drain") },
  { on: "cluster", step: "permit", due: (p) => p.goes && p.did("drain") },
  { on: "hosts", step: "reread", due: (p) => p.goes && p.state!.name in p.run.turn.held },
  {
    on: "cluster",
    step: "permitAgain",
    due: (p) => p.goes && p.did("drain") && Object.keys(p.run.turn.held).length > 0,
  },
  {
    on: "hosts",
    step: "upgrade",
    due: (p) =>
      p.goes &&
      p.did("permit") &&
      p.state!.phase === "upgrading" &&
      nodeRecordOf(p.state!.node!)?.upgradedBy === p.run.holder,
  },
  { on: "cluster", step: "verify", due: (p) => p.goes && p.did("upgrade") },
  {
    on: "hosts",
    step: "after_uncordon",
    due: (p) => p.goes && p.state!.phase === "verified" && p.has("after_uncordon"),
  },
  {
    on: "cluster",
    step: "settle",
    rehearsed: true,
    due: (p) => p.goes && isSound(p.run) && p.state!.phase === "verified" && !p.wave.some(isOut),
  },
  {
    on: "cluster",
    step: "noteUnfinished",
    due: (p) => p.goes && isSound(p.run) && p.state!.phase !== "done",
  },
  {
    on: "hosts",
    step: "on_failure",
    due: (p) => isSound(p.run) && p.has("on_failure") && Boolean(troubleOf(p.run, p.host)),
  },
  { on: "cluster", step: "admitHook", due: isHookTurn },
  { on: "hosts", step: "after_control_plane", due: (p) => isHookTurn(p) && p.has("after_control_plane") },
  { on: "cluster", step: "closeHook", due: isHookTurn },
] as const satisfies readonly {
  on: string;
  step: string;
  rehearsed?: true;
  due: (place: Place) => boolean;
}[];

type Rule = (typeof rules)[number];
export type ClusterStep = Extract<Rule, { on: "cluster" }>["step"] | "finish";
export type HostStep = Extract<Rule, { on: "hosts" }>["step"] | "on_finish";

export interface ClusterAction {
  on: "cluster";
  step: ClusterStep;
  hosts: string[];
  nodes: NodeState[];
}

export interface HostAction {
  on: "hosts";
  step: HostStep;
  hosts: string[];
}

/** The turn is over, or with an outcome the run is. */
export type End = { on: "nothing" };

/** What a before_drain hook did must be undone for a node that is skipped after its cordon, too. */
export function troubleOf(
  { turn, roll }: Run,
  { name, node = "" }: HostReport,
): Omit<Failure, "node"> | undefined {
  const wasSkipped = turn.did.cordon?.includes(name) && roll.skipped?.includes(node);
  return turn.troubled[node] ?? (wasSkipped ? { task: "slipway skip", error: "it was skipped" } : undefined);
}

/** Once a run has its outcome, only the last hooks are left, and they need no state. */
export function nextAtEnd(run: Run, hosts: HostReport[]): HostAction | End {
  const owing = (step: HostStep, candidates: HostReport[]): HostAction[] => {
    const due = candidates.filter(({ hooks, did }) => hooks?.includes(step) && !did?.includes(step));
    return due.length > 0 && run.turn.order?.step !== step
      ? [{ on: "hosts", step, hosts: due.map(({ name }) => name) }]
      : [];
  };
  if (run.isRehearsal || run.turn.order?.step === "on_finish") return { on: "nothing" };
  const [action] = [
    ...owing(
      "on_failure",
      hosts.filter((host) => troubleOf(run, host)),
    ),
    ...owing("on_finish", hosts.slice(0, 1)),
  ];
  return action ?? { on: "nothing" };
}

export function next(state: OpenState, run: Run, hosts: HostReport[]): ClusterAction | HostAction | End {
  const { turn, failures } = run;
  const wave = turn.wave.flatMap((name) => state.nodes.get(name) ?? []).filter((one) => !one.passedOver);
  const places = hosts.map((host): Place => {
    const own = state.nodes.get(host.node ?? "");
    const hasFailed = failures.some(({ node }) => node === undefined || node === own?.name);
    return {
      ...{ host, run, wave, state: own },
      goes:
        own?.node !== undefined &&
        wave.includes(own) &&
        !hasFailed &&
        !run.pause &&
        !isUnneeded({ host, state: own }),
      did: (step) => Boolean(turn.did[step as ClusterStep]?.includes(host.name) || host.did?.includes(step)),
      has: (hook) => Boolean(host.hooks?.includes(hook)),
    };
  });
  for (const rule of rules.filter((one) => !run.isRehearsal || "rehearsed" in one)) {
    const due = places.filter((place) => !place.did(rule.step) && rule.due(place));
    if (due.length === 0) continue;
    const names = due.map(({ host }) => host.name);
    return rule.on === "hosts"
      ? { on: rule.on, step: rule.step, hosts: names }
      : { on: rule.on, step: rule.step, hosts: names, nodes: due.flatMap((place) => place.state ?? []) };
  }
  const isThrough = run.ahead.length === 0 && (!run.owesHook || run.isRehearsal);
  return !isSound(run) || isThrough || turn.isLast
    ? { on: "cluster", step: "finish", hosts: [], nodes: [] }
    : { on: "nothing" };
}

/** A new batch's turn. */
export function withTurn(
  run: Omit<Run, "turn">,
  part: Turn["part"],
  hosts: HostReport[],
  isLast: boolean,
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
    return order && ordered.has(name) && !did?.includes(order.step)
      ? [{ node, task: order.step, error }]
      : [];
  });
  return withFailures(run, failures);
}

/** What a step in the cluster tells the run. */
export type Effects = Partial<Pick<Run, "failures" | "pause" | "outcome" | "owesHook">> & {
  turn?: Partial<Pick<Turn, "wave" | "troubled" | "held" | "interrupted" | "leavesAt">>;
};

export function after(
  run: Run,
  { step, hosts }: ClusterAction,
  { failures = [], turn, ...rest }: Effects,
): Run {
  const did = { ...run.turn.did, [step]: [...(run.turn.did[step] ?? []), ...hosts] };
  const troubled = { ...run.turn.troubled, ...turn?.troubled };
  return withFailures(
    { ...run, ...rest, turn: { ...run.turn, ...turn, did, troubled, order: undefined } },
    failures,
  );
}

/** Where the roll is to pause, now that this turn's wave is good. It does so once for each, and not at its end. */
export function pausePoint(
  { roll, turn, ahead, controlPlane }: Run,
  asked: string[],
): "canary" | "control_plane" | undefined {
  const isLeft = ahead.some((name) => controlPlane.includes(name));
  const point = turn.wave.some((name) => !controlPlane.includes(name))
    ? "canary"
    : isLeft
      ? undefined
      : "control_plane";
  const isDue = point && asked.includes(point) && !roll.past?.includes(`pause_after_${point}`);
  return isDue && ahead.length > 0 ? point : undefined;
}
