import { accepting, spelledFor } from "../../core/findings/finding.ts";
import { outcomeOfError } from "../../core/findings/of-error.ts";
import { copiesOf } from "../../core/roll/lost-records.ts";
import {
  after,
  next,
  nextAtEnd,
  withFailures,
  withReports,
  withTurn,
  type Action,
  type ClusterStep,
  type Run,
} from "../../core/roll/machine.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { stateUnder, type OpenState } from "../../core/roll/state.ts";
import { failureIn, hookOutcome, stopSentence } from "../../core/roll/verdict.ts";
import { printable } from "../../core/text.ts";
import { inRole } from "../../options/spelling.ts";
import type { Context } from "../../ports.ts";
import { admit, admitHook, closeHook, leaveOut, noteGone, noteUnfinished } from "./admit.ts";
import { begin } from "./begin.ts";
import { cordon } from "./cordon.ts";
import { drain } from "./drain.ts";
import { finish } from "./finish.ts";
import { lockOf } from "./lock.ts";
import { permit } from "./permit.ts";
import { Scene, titled, type RoleArgs, type RollStep, type Told } from "./scene.ts";
import { settle } from "./settle.ts";
import { changeRoll, loadRoll, readNodes, restoreRecords } from "./store.ts";
import { verify } from "./verify.ts";

/** The role's one call: takes steps in the cluster until the hosts are needed, the turn is over, or the run is. */

const steps: Record<ClusterStep, RollStep> = {
  ...{ leaveOut, noteGone, admit, cordon, drain, permit, permitAgain: permit, verify, settle },
  ...{ noteUnfinished, admitHook, closeHook, finish },
};

/** Once a run has failed, what is left is tidying up, which must not wait long for a server that is away. */
const TIDYING_SECONDS = 15;

/** Called whenever a run that has a keeper has made sure of its lock. */
type OnLock = (run: Run) => Promise<void>;

/** With the controller's time of day. */
function stamped({ clock }: Context, line: string): string {
  return line && `${new Date(clock.now()).toTimeString().slice(0, 8)} ${line}`;
}

/** The state of the batch's nodes, with what is kept twice brought into line. */
async function look(context: Context, { hosts, namespace }: RoleArgs, run: Run): Promise<OpenState> {
  const names = [...new Set([...run.turn.wave, ...hosts.flatMap(({ node }) => node ?? [])])];
  const [all, stored] = await Promise.all([readNodes(context, names), loadRoll(context, namespace)]);
  if (run.isRehearsal) return stateUnder({ all }, run.roll);
  const state = stateUnder({ all }, stored?.id === run.roll.id ? stored : run.roll);
  await restoreRecords(context, state);
  // Noted at the first word of it, since the host may never come back.
  const saver = hosts.find(({ etcd_snapshot }) => etcd_snapshot);
  const news = (roll: RollRecord): Partial<RollRecord> => ({
    copies: copiesOf(roll, state.all),
    etcdSnapshot: roll.etcdSnapshot ?? (saver && `${saver.node}:${saver.etcd_snapshot}`),
  });
  const isCurrent = JSON.stringify({ ...state.roll, ...news(state.roll) }) === JSON.stringify(stored);
  return isCurrent ? state : { ...state, roll: await changeRoll(context, namespace, state.roll, news) };
}

/** Takes one step in the cluster, and gives the run after it. */
async function take(scene: Scene, action: Action): Promise<Run> {
  const step = action.step as ClusterStep;
  const { findings, failures, said, told } = scene;
  const nodes = action.nodes.flatMap(({ node }) => node ?? []);
  const effects = await steps[step](scene, nodes, action).catch((error: unknown) => {
    if (step === "finish") throw error;
    scene.fail(undefined, step, outcomeOfError(error));
  });
  // An error that is no node's, such as a surge that could not be taken back, stops the run too.
  if (step !== "finish" && failures.length === 0 && scene.stops(scene))
    scene.fail(undefined, step, { msg: `the step ${step} found a fault`, findings: findings.splice(0) });
  told.findings.push(...findings);
  if (said.length > 0) told.lines.push(stamped(scene.outer, said.sort().join("; ")));
  return after(scene.run, action, { ...effects, failures });
}

/** Never rejects: a fault is a failure of the run, which then has one more try to end in good order. */
async function goOn(outer: Context, args: RoleArgs, run: Run, told: Told, onLock?: OnLock): Promise<void> {
  const lock = lockOf(args, run);
  const patience = (): number => (run.failures.length > 0 ? TIDYING_SECONDS : args.timeout);
  const work = async (context: Context): Promise<Action | undefined> => {
    if (run.hasKeeper && run.failures.length === 0) await onLock?.(run);
    while (!run.outcome) {
      const state = await look(context.within(patience()), args, run);
      const action = next(state, (run = { ...run, roll: state.roll }), args.hosts);
      if (action?.on !== "cluster") return action;
      run = await take(new Scene(context, args, run, state, told), action);
      lock.stopWaiting();
    }
    return undefined;
  };
  const underLock = (context: Context): Promise<Action | undefined> =>
    run.isRehearsal || run.outcome ? work(context) : lock.during(context, patience(), work);
  const tidyUp = async (error: unknown): Promise<Action | undefined> => {
    const { msg, findings } = outcomeOfError(error);
    const hasTried = run.failures.some(({ node }) => !node) && !outer.signal.aborted;
    told.findings.push(...findings);
    run = withFailures(run, [failureIn(undefined, "advance", msg)]);
    if (hasTried) throw error;
    return underLock(outer.signal.aborted ? outer.overtime(TIDYING_SECONDS) : outer);
  };
  const giveUp = (): undefined => {
    const msg = `${stopSentence(run.failures)}. See slipway status before you run again`;
    run = { ...run, outcome: { state: "failed", msg } };
  };
  const order = (await underLock(outer).catch(tidyUp).catch(giveUp)) ?? nextAtEnd(run, args.hosts);

  if (order) {
    told.order = { step: order.step, hosts: order.hosts };
    told.outcomes = Object.fromEntries(args.hosts.map((host) => [host.name, hookOutcome(run, host, order)]));
  }
  if (order || !run.outcome) return void (told.run = { ...run, turn: { ...run.turn, order: told.order } });
  // A last hook may fail after the verdict.
  const isLate = run.outcome.state !== "failed" && run.failures.length > 0;
  told.end = isLate ? "failed" : run.outcome.state;
  told.msg = run.outcome.msg + (isLate ? `; but then ${stopSentence(run.failures)}` : "");
  if (!(await lock.release(outer)))
    told.msg += ". The lock could not be released: if the next run finds it held, add slipway_takeover=true";
}

export async function advance(context: Context, given: RoleArgs, onLock?: OnLock): Promise<Told> {
  const accept = [...(given.accept ?? []), ...(given.drain.accept ?? [])];
  const args = { ...given, accept, drain: { ...given.drain, accept } };
  const told: Told = { msg: "", findings: [], lines: [] };
  let run = args.run as Run | void;
  if (run) run = withReports(args.opens ? withTurn(run, args.opens, args.hosts, args.last) : run, args.hosts);
  else {
    const [server, name] = await Promise.all([context.server(), context.contextName()]);
    const cluster = `cluster ${server}${name ? ` (context ${name})` : ""}`;
    const first = args.hosts.some(({ did }) => did?.includes("preflight")) ? "" : stamped(context, cluster);
    const refuse = (error: unknown): void =>
      void Object.assign(told, outcomeOfError(error), { end: "failed" });
    const terms = await begin(titled(context, cluster), args, told).catch(refuse);
    told.lines = [first, terms ? stamped(context, told.msg) : "", ...told.lines].filter(Boolean);
    const present = args.hosts.filter(({ absent }) => !absent);
    args.hosts = present.map((host) => ({ ...host, node: told.hosts?.[host.name]?.name }));
    if (terms) [run, told.msg] = [withTurn(terms, args.opens ?? "begin", args.hosts, args.last), ""];
  }
  if (run) await goOn(context, args, run, told, onLock);
  const findings = spelledFor(inRole, accepting(told.findings, accept));
  const lines = told.lines.map(printable);
  return { ...told, msg: stamped(context, told.msg), failed: told.end === "failed", findings, lines };
}
