import { Blocked } from "../../core/errors.ts";
import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import { builtInGates } from "../../core/gates/built-in.ts";
import type { GateReport } from "../../core/gates/gate.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { nameOf, pathOf, type Node } from "../../core/kube/objects.ts";
import { verdictOf } from "../../core/plan/plan.ts";
import type { Planned } from "../../core/record/gather.ts";
import { rollToJoin, titleOfRoll } from "../../core/roll/identity.ts";
import { lockedBy, noKeeper } from "../../core/roll/lock.ts";
import { withLostRecord } from "../../core/roll/lost-records.ts";
import { withTurn, type Run } from "../../core/roll/machine.ts";
import { skippedNode } from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { rollState, stateUnder, type NodePhase, type RollState, type Stored } from "../../core/roll/state.ts";
import { blockedSentence } from "../../core/roll/verdict.ts";
import { count, listed } from "../../core/text.ts";
import { validateGates } from "../../options/gate-options.ts";
import type { Context } from "../../ports.ts";
import { etcdQuestions } from "../gates/check-quorum.ts";
import { lookAtGates, waitForGates } from "../gates/wait-for-gates.ts";
import { archiveRoll } from "../record/archive.ts";
import { readTimings } from "../record/history.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import type { Outcome } from "../shared/step.ts";
import { readForPlan } from "../snapshot/read-for-plan.ts";
import { pauseOf, reasonToPause, windowOf } from "./admit.ts";
import {
  checkHosts,
  describeHosts,
  findingsOfHosts,
  hostsToAsk,
  membersOf,
  tasksOf,
  type HostNode,
} from "./hosts.ts";
import { lockOf, newHolder } from "./lock.ts";
import { permissionsOfRoll } from "./needs.ts";
import { draftRoll, pendingAmong, withWaves } from "./next-record.ts";
import { planRun, type RunPlan } from "./plan-run.ts";
import { presentPlan, type Presented } from "./present-plan.ts";
import { acceptedBy, type RoleArgs, type Told } from "./scene.ts";
import { stopSteering } from "./steering.ts";
import { readNodes, readStored, restoreRecords, rollElsewhere, saveRoll } from "./store.ts";

export interface Begun extends Presented {
  run: Run;
  /** Each host's node. */
  hosts: Record<string, HostNode>;
  /** The hosts of each wave: those up to the last of the control plane, and the rest. */
  waves: { control_plane: string[][]; workers: string[][] };
  /** Seconds, for the role's own waits. */
  timeout: number;
}

/**
 * Waits for the gates that must be open before the run's first wave. Storage cannot heal while a node is cordoned,
 * and a node that is half upgraded must be finished whatever the gates say. They are then awaited after that wave.
 */
async function checkGates(outer: Context, args: RoleArgs, phases: NodePhase[]): Promise<GateReport> {
  const { gates, skip_gates, timeout } = args;
  const look = (): Promise<GateReport> => lookAtGates(outer.within(timeout), args);
  if (phases.length === 0) return look();
  if (phases.includes("upgrading") || phases.includes("verified")) return { ...(await look()), findings: [] };
  const skipped = phases.includes("cordoned") ? builtInGates.map(({ name }) => name) : skip_gates;
  const report = await waitForGates(outer, { gates, skip_gates: skipped, timeout });
  outer.signal.throwIfAborted();
  return report;
}

function doubtsAbout({ plan }: RunPlan, args: RoleArgs): string[] {
  const jobs = plan.impact.jobs.filter(({ may_stop }) => may_stop).map(pathOf);
  return [
    ...(jobs.length > 0 ? [`${listed([...new Set(jobs)])} is still running when the wait for it ends`] : []),
    ...(acceptedBy(args).length > 0 ? ["it stops at an accepted finding"] : []),
  ];
}

function whyIdle(joined: RollRecord | undefined, skipped: string[], target: string | undefined): string {
  if (skipped.length > 0)
    return `${titleOfRoll(joined!)} has ended without ${listed(skipped)}, which it skipped`;
  return joined
    ? `${titleOfRoll(joined)} has done every node`
    : `no host needs it${target ? `: each is at ${target}, or left out` : ""}`;
}

/** What is asked before there is a plan: may this run work on the cluster, and on which roll? */
async function findRoll(
  context: Context,
  args: RoleArgs,
  nodes: Node[],
  stored: Stored,
): Promise<{ latest: RollState; joined?: RollRecord; findings: Finding[] }> {
  const { namespace, name, target_version: target, tags } = args;
  const now = context.clock.now();
  const latest = rollState(nodes, stored, now);
  const locked = latest.lock && !args.takeover ? [lockedBy(stored.lease!, latest.lock)] : [];
  // Check mode goes on past a lock that is held, so as to give the rest of its verdict.
  if (locked.length > 0 && context.write.stores)
    throw new Blocked("this run has changed nothing, as the lock is held", locked);
  const other = await rollElsewhere(context, nodes, namespace);
  if (other) throw new Blocked("this run has changed nothing, as another roll is unfinished", [other]);
  const intent = { name, target, tags, tasks: tasksOf(args) };
  const joined = rollToJoin(latest.roll, intent, { namespace, activeAt: stored.lease?.spec?.renewTime, now });
  return { latest, joined, findings: locked };
}

/** Takes the lock, and stores the roll with its first page of history. */
async function open(
  context: Context,
  args: RoleArgs,
  run: Run,
  { latest, stored, ...planned }: { latest: RollState; stored: Stored } & Planned,
): Promise<Finding[]> {
  const { namespace } = args;
  const lock = lockOf(args, run);
  await lock.acquire(context, stored.lease, args.takeover);
  try {
    await restoreRecords(context, latest);
    if (latest.roll && latest.roll.id !== run.roll.id)
      await archiveRoll(context, namespace, { ...latest, roll: latest.roll });
    const roll = await saveRoll(context, namespace, (now) =>
      now?.id === run.roll.id ? { ...run.roll, pause: now.pause, skipped: now.skipped } : run.roll,
    );
    const archived = await archiveRoll(
      context,
      namespace,
      { ...stateUnder(latest, roll), status: "running" },
      planned,
    );
    return [...archived.findings, ...(args.keeper ? [] : [noKeeper(namespace)])];
  } catch (error) {
    await lock.release(context);
    throw error;
  }
}

/** Plans what is left of the roll, and only if that is feasible takes the lock and stores it. */
export async function begin(outer: Context, args: RoleArgs): Promise<Outcome & Partial<Told & Begun>> {
  const context = outer.within(args.timeout);
  const { namespace, target_version: target } = args;
  const isRehearsal = !context.write.stores;
  checkHosts(args);
  await Promise.all([validateGates(args), windowOf(args)]);
  const findings = insistOn(context, await lacking(context, permissionsOfRoll(args)));
  // Before the nodes, so that a run that works on them meanwhile is noticed at the lock.
  const stored = await readStored(context, namespace);
  const nodes = await readNodes(context);
  const { latest, joined, findings: locked } = await findRoll(context, args, nodes, stored);
  findings.push(...locked);
  const rest = async (
    end: Told["end"],
    msg: string,
    shown?: Presented,
  ): Promise<Outcome & Partial<Told & Begun>> => {
    // A run that was killed with its keeper may have left taints.
    if (joined?.state === "running" && !latest.lock)
      findings.push(...(await stopSteering(outer.within(args.timeout))));
    return { ...shown, msg, findings, end, failed: end === "failed" };
  };
  const paused = joined?.state === "running" && pauseOf(context, joined);
  if (paused && !isRehearsal) return rest("paused", paused.msg);

  const { members, gone } = membersOf(args, latest.all, joined);
  const draft = await draftRoll(context, latest.all, joined, { args, members });
  const questions = await etcdQuestions(context, latest.all);
  const asked = hostsToAsk(members, draft, questions);
  if (asked.length > 0) {
    const hosts = describeHosts(stateUnder(latest, draft), members, questions);
    return { msg: "", findings: [], hosts, order: { on: "hosts", step: "preflight", hosts: asked } };
  }

  const [read, timings] = await Promise.all([
    readForPlan(context, { targetVersion: target }),
    readTimings(context, namespace),
  ]);
  const cluster = { ...read, nodes: read.nodes.map((node) => withLostRecord(node, latest.roll)) };
  const pending = await pendingAmong(context, members, cluster, draft, args);
  const planned = planRun(
    cluster,
    { members, pending, state: stateUnder(latest, draft), timings, now: context.clock.now() },
    args,
  );
  const { waves, blocked } = planned;
  const holder = newHolder();
  const state = stateUnder(latest, {
    ...withWaves(stateUnder(latest, draft), planned, members, gone),
    runner: holder,
  });
  const ofHosts = await findingsOfHosts(context, { members, pending, cluster, target });
  const hasEtcd = members.some(({ host }) => host.etcd);
  const ofPlan = planned.findings.filter(
    ({ code, object }) => !(hasEtcd && code === "NotChecked" && object.kind === "Etcd"),
  );
  findings.push(...accepting([...ofHosts, ...gone, ...ofPlan], acceptedBy(args)));
  const surging = planned.plan.impact.surges.length > 0 ? [{ verb: "patch", kind: "Pod" } as const] : [];
  findings.push(...insistOn(context, await lacking(context, surging)));
  const isFeasible = !findings.some(isError);

  if (isFeasible && waves.length === 0 && joined?.state !== "running" && blocked.length === 0) {
    const skipped = members
      .map(({ node }) => node)
      .filter((node) => state.nodes.get(nameOf(node))?.phase === "skipped");
    findings.push(...skipped.map((node) => skippedNode(nameOf(node), node)));
    return rest("finished", `nothing to do: ${whyIdle(joined, skipped.map(nameOf), target)}`);
  }
  const [first = []] = isFeasible ? waves : [];
  const closed = first[0] === undefined ? undefined : await reasonToPause(context, args, state, first[0]);
  if (closed && !isRehearsal) return rest("paused", `no wave starts: ${closed.msg}`);

  const gates = await checkGates(
    outer,
    args,
    first.map((name) => state.nodes.get(name)!.phase),
  );
  findings.push(...accepting(gates.findings, acceptedBy(args)));
  const verdict = verdictOf({ ...planned.plan, feasible: !findings.some(isError), findings });
  const storing = outer.within(args.timeout);
  const { firstWave } = state.roll;
  const shown = await presentPlan(
    storing,
    { state: cluster, members, planned, firstWave, findings, gates: gates.gates, closed },
    args,
  );
  if (findings.some(isError)) return rest("failed", `the roll ${verdict}, and nothing was changed`, shown);
  if (waves.length === 0 && blocked.length > 0)
    return rest("failed", `${blockedSentence(blocked)}, and no other node is left to do`, shown);

  const controlPlane = members.filter(({ node }) => isControlPlane(node)).map(({ node }) => nameOf(node));
  const hasHook = members.some(({ host }) => host.hooks?.includes("after_control_plane"));
  const terms = {
    ...{ holder, roll: state.roll, isRehearsal, controlPlane, failures: [], ahead: waves.flat() },
    hasKeeper: !isRehearsal && args.keeper !== undefined,
    doubts: doubtsAbout(planned, args),
    usesBalancers: planned.usesBalancers,
    soaks: planned.soaks,
    owesHook: hasHook && controlPlane.length > 0 && !state.roll.past?.includes("after_control_plane"),
  };
  const run = withTurn(terms, "begin", [], false);
  findings.push(
    ...(await open(storing, args, run, {
      latest,
      stored,
      findings,
      dark: planned.plan.impact.dark_services,
    })),
  );

  const size = run.ahead.length;
  const others = members.length - size - blocked.length;
  const parts = [
    `${joined ? `resuming ${titleOfRoll(joined)}, which` : "the roll"} ${verdict}: ${count(size, "node")} in ${count(waves.length, "wave")}`,
    others > 0 && `${others} already done, skipped or not needed`,
    blocked.length > 0 && blockedSentence(blocked),
  ];
  const hostsOf = new Map(members.map(({ host, node }) => [nameOf(node), host.name]));
  const inHosts = waves.map((wave) => wave.map((name) => hostsOf.get(name)!));
  const split = waves.findLastIndex((wave) => wave.some((name) => controlPlane.includes(name))) + 1;
  return {
    ...{ ...shown, findings, run, timeout: args.timeout },
    msg: parts.filter(Boolean).join("; "),
    hosts: describeHosts(state, members, questions),
    waves: { control_plane: inHosts.slice(0, split), workers: inHosts.slice(split) },
  };
}
