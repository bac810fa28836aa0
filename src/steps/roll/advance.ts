import { accepting, isError, spelledFor, type Finding } from "../../core/findings/finding.ts";
import { outcomeOfError } from "../../core/findings/of-error.ts";
import { copiesOf } from "../../core/roll/lost-records.ts";
import {
  after,
  next,
  nextAtEnd,
  troubleOf,
  withFailures,
  withReports,
  withTurn,
  type ClusterAction,
  type ClusterStep,
  type End,
  type HostAction,
  type Run,
} from "../../core/roll/machine.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { stateUnder, type OpenState } from "../../core/roll/state.ts";
import { failureIn, inFull, stopSentence } from "../../core/roll/verdict.ts";
import { printable } from "../../core/text.ts";
import { inRole } from "../../options/spelling.ts";
import type { Context } from "../../ports.ts";
import type { Outcome } from "../shared/step.ts";
import { admit, admitHook, closeHook, leaveOut, noteGone, noteUnfinished } from "./admit.ts";
import { begin, type Begun } from "./begin.ts";
import { cordon } from "./cordon.ts";
import { drainWave } from "./drain.ts";
import { finish } from "./finish.ts";
import { lockOf, RollLock } from "./lock.ts";
import { permit } from "./permit.ts";
import {
  acceptedBy,
  joined,
  type Answer,
  type HostArgs,
  type RoleArgs,
  type RollStep,
  type Told,
} from "./scene.ts";
import { settle } from "./settle.ts";
import { changeRoll, loadRoll, readNodes, restoreRecords } from "./store.ts";
import { verify } from "./verify.ts";
import { stamped, titled, waveTitle } from "./words.ts";

/** The role's one call: takes steps in the cluster until the hosts are needed, the turn is over, or the run is. */

const steps: Record<ClusterStep, RollStep> = {
  leaveOut,
  noteGone,
  admit,
  cordon,
  drain: drainWave,
  permit,
  permitAgain: permit,
  verify,
  settle,
  noteUnfinished,
  admitHook,
  closeHook,
  finish,
};

/** Once a run has failed, what is left is tidying up, which must not wait long for a server that is away. */
const TIDYING_SECONDS = 15;

export type Advanced = Told & Partial<Begun>;

/** Called whenever a run that has a keeper has made sure of its lock. */
type OnLock = (run: Run) => Promise<void>;

/** The state of the batch's nodes, with what is kept twice brought into line. */
async function look(context: Context, args: RoleArgs, run: Run): Promise<OpenState> {
  const names = [...new Set([...run.turn.wave, ...args.hosts.flatMap(({ node }) => node ?? [])])];
  const [nodes, stored] = await Promise.all([readNodes(context, names), loadRoll(context, args.namespace)]);
  if (run.isRehearsal) return stateUnder({ all: nodes }, run.roll);
  const state = stateUnder({ all: nodes }, stored?.id === run.roll.id ? stored : run.roll);
  await restoreRecords(context, state);
  // Noted at the first word of it, since the host may never come back.
  const saver = args.hosts.find(({ etcd_snapshot }) => etcd_snapshot);
  const news = (roll: RollRecord): Partial<RollRecord> => ({
    copies: copiesOf(roll, state.all),
    etcdSnapshot: roll.etcdSnapshot ?? (saver && `${saver.node}:${saver.etcd_snapshot}`),
  });
  const isCurrent = JSON.stringify({ ...state.roll, ...news(state.roll) }) === JSON.stringify(stored);
  return isCurrent ? state : { ...state, roll: await changeRoll(context, args.namespace, state.roll, news) };
}

/** One call's way through the machine, and all that it has to tell. */
class Call {
  readonly answers: Answer[] = [];
  readonly lines: string[] = [];
  readonly lock: RollLock;

  constructor(
    private readonly args: RoleArgs,
    public run: Run,
    private readonly onLock: OnLock,
  ) {
    this.lock = lockOf(args, run);
  }

  /** Never rejects: a fault is a failure of the run, which then ends. */
  async untilHostsAreNeeded(outer: Context): Promise<HostAction | End> {
    while (!this.run.outcome) {
      const hasFailed = this.run.failures.length > 0;
      const context = outer.signal.aborted ? outer.overtime(TIDYING_SECONDS) : outer;
      try {
        if (outer.signal.aborted) this.#halt("advance", "the run was interrupted");
        const work = (held: Context): Promise<HostAction | End | undefined> => this.#work(held);
        const patience = hasFailed ? TIDYING_SECONDS : this.args.timeout;
        const action = await (this.run.isRehearsal
          ? work(context)
          : this.lock.during(context, patience, work));
        if (action) return action;
      } catch (error) {
        const { msg, findings } = outcomeOfError(error);
        const isLost = findings.some(({ code }) => code === "RollLocked");
        const wasHalted = this.run.failures.some(({ node }) => node === undefined);
        this.answers.push({ msg: "", findings });
        this.#halt("advance", msg);
        if (wasHalted || isLost)
          this.run = {
            ...this.run,
            outcome: {
              state: "failed",
              msg: `${stopSentence(this.run.failures)}. See slipway status before you run again`,
            },
          };
      }
    }
    return nextAtEnd(this.run, this.args.hosts);
  }

  /** Gives undefined once the run has a new failure, or its outcome. */
  async #work(context: Context): Promise<HostAction | End | undefined> {
    const { args } = this;
    if (this.run.hasKeeper && this.run.failures.length === 0) await this.onLock(this.run);
    for (const { length } = this.run.failures; this.run.failures.length === length && !this.run.outcome;) {
      const state = await look(context.within(length > 0 ? TIDYING_SECONDS : args.timeout), args, this.run);
      const run = (this.run = { ...this.run, roll: state.roll });
      const action = next(state, run, args.hosts);
      if (action.on !== "cluster") return action;
      const nodes = action.nodes.flatMap(({ node }) => node ?? []);
      const working = titled(context, waveTitle({ args, run, state }));
      const answer: Answer = await steps[action.step](working, { args, run, state }, nodes, action).catch(
        (error: unknown) => {
          if (action.step === "finish") throw error;
          return outcomeOfError(error);
        },
      );
      this.#note(context, action, answer);
    }
    return undefined;
  }

  #note(context: Context, action: ClusterAction, answer: Answer): void {
    const { msg, failed, findings, diff, page, ...effects } = answer;
    // An error that is no node's, such as a surge that could not be taken back, stops the run too.
    const errors = accepting(findings, acceptedBy(this.args)).filter(isError);
    const halts = failed || (errors.length > 0 && !effects.failures?.length && !effects.outcome);
    this.answers.push(answer);
    this.lock.stopWaiting();
    this.run = after(this.run, action, effects);
    if (halts) this.#halt(action.step, msg || `the step ${action.step} found a fault`, errors);
    else if (msg) this.lines.push(stamped(context, msg));
  }

  #halt(task: string, error: string, findings: Finding[] = []): void {
    this.run = withFailures(this.run, [failureIn(undefined, task, error, findings)]);
  }
}

function outcomesFor({ hosts }: RoleArgs, run: Run, { step }: HostAction): Advanced["outcomes"] {
  const { state = "running", msg = "" } = run.outcome ?? {};
  const common = { hook: step, roll: run.roll.id, name: run.roll.name ?? "", state, msg };
  const ofHost = (host: HostArgs): [string, object] => {
    const trouble = troubleOf(run, host);
    return [host.name, { ...common, ...(trouble && { ...inFull(trouble), state: "failed" }) }];
  };
  return Object.fromEntries(hosts.map(ofHost));
}

async function goOn(
  context: Context,
  args: RoleArgs,
  given: Run,
  onLock: OnLock,
): Promise<Outcome & Advanced> {
  const call = new Call(args, given, onLock);
  const action = await call.untilHostsAreNeeded(context);
  const { run, lines } = call;
  const { findings, diff } = joined(call.answers);
  const told = { msg: "", findings, diff, lines, page: call.answers.findLast(({ page }) => page)?.page };
  if (action.on === "hosts")
    return {
      ...told,
      run: { ...run, turn: { ...run.turn, order: action } },
      order: action,
      outcomes: outcomesFor(args, run, action),
    };
  if (!run.outcome) return { ...told, run };
  // A last hook may fail after the verdict.
  const isLate = run.outcome.state !== "failed" && run.failures.length > 0;
  const { state, msg } = isLate
    ? ({ state: "failed", msg: `${run.outcome.msg}; but then ${stopSentence(run.failures)}` } as const)
    : run.outcome;
  const isFree = await call.lock.release(context);
  const stillLocked =
    ". The lock could not be released: if the next run finds it held, add slipway_takeover=true";
  return {
    ...told,
    msg: stamped(context, msg + (isFree ? "" : stillLocked)),
    failed: state === "failed",
    end: state,
  };
}

async function take(context: Context, args: RoleArgs, onLock: OnLock): Promise<Outcome & Advanced> {
  const known = args.run as Run | undefined;
  if (known) {
    const run = args.opens ? withTurn(known, args.opens, args.hosts, args.last) : known;
    return goOn(context, args, withReports(run, args.hosts), onLock);
  }
  const [server, name] = await Promise.all([context.server(), context.contextName()]);
  const cluster = `cluster ${server}${name ? ` (context ${name})` : ""}`;
  const opening = args.hosts.some(({ did }) => did?.includes("preflight")) ? [] : [stamped(context, cluster)];
  const begun: Outcome & Partial<Advanced> = await begin(titled(context, cluster), args).catch(
    (error: unknown) => ({
      ...outcomeOfError(error),
      end: "failed" as const,
    }),
  );
  const msg = begun.msg && stamped(context, begun.msg);
  if (!begun.run) return { ...begun, msg, lines: [...opening, ...(begun.lines ?? [])] };
  const hosts = args.hosts
    .filter(({ absent }) => !absent)
    .map((host) => ({ ...host, node: begun.hosts?.[host.name]?.name }));
  const first = await goOn(
    context,
    { ...args, hosts },
    withTurn(begun.run, args.opens ?? "begin", hosts, args.last),
    onLock,
  );
  const lines = [...opening, msg, ...(begun.lines ?? []), ...first.lines];
  return {
    ...begun,
    run: undefined,
    ...first,
    page: first.page ?? begun.page,
    findings: [...begun.findings, ...first.findings],
    lines,
  };
}

export async function advance(
  context: Context,
  args: RoleArgs,
  onLock: OnLock = async () => undefined,
): Promise<Outcome & Advanced> {
  const outcome = await take(context, args, onLock);
  const findings = spelledFor(inRole, accepting(outcome.findings, acceptedBy(args)));
  return { ...outcome, findings, lines: outcome.lines.map(printable) };
}
