import { Blocked } from "../../core/errors.ts";
import { accepting, isError } from "../../core/findings/finding.ts";
import { builtInGates } from "../../core/gates/built-in.ts";
import type { GateReport } from "../../core/gates/gate.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { nameOf, type Kind } from "../../core/kube/objects.ts";
import { verdictOf } from "../../core/plan/plan.ts";
import type { Planned } from "../../core/record/gather.ts";
import { limitsOf } from "../../core/roll/agenda.ts";
import { checkSettingsAgree } from "../../core/roll/hosts.ts";
import { rollToJoin, titleOfRoll } from "../../core/roll/identity.ts";
import { lockedBy, noKeeper, ROLL_NAME } from "../../core/roll/lock.ts";
import { withTurn, type Run } from "../../core/roll/machine.ts";
import { skippedNode } from "../../core/roll/node-record.ts";
import { stateUnder, type NodeState, type RollState } from "../../core/roll/state.ts";
import { blockedSentence, idleSentence } from "../../core/roll/verdict.ts";
import { count, joined } from "../../core/text.ts";
import { builtInKinds } from "../../core/workloads/state.ts";
import { validateGates } from "../../options/gate-options.ts";
import { checkVariables } from "../../options/role/check-variables.ts";
import type { Context, Permission } from "../../ports.ts";
import { policyOf, removalPermission } from "../drain/survey.ts";
import { etcdQuestions } from "../gates/check-quorum.ts";
import { lookAtGates, waitForGates } from "../gates/wait-for-gates.ts";
import { archiveRoll } from "../record/archive.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import { describeHosts, hostsToAsk, partyOf } from "./hosts.ts";
import { lockOf, newHolder } from "./lock.ts";
import { draftRoll, withWaves } from "./next-record.ts";
import { pauseOf, reasonToPause, windowOf } from "./pause.ts";
import { planRun } from "./plan-run.ts";
import { pageOfPlan, presentPlan } from "./present-plan.ts";
import type { RoleArgs, Told } from "./scene.ts";
import { stopSteering } from "./steering.ts";
import { readState, restoreRecords, saveRoll } from "./store.ts";

/** What a roll cannot do without, asked for before its first write rather than at node 37. */
function permissionsOf({ namespace, drain }: RoleArgs): Permission[] {
  const own = { namespace, name: ROLL_NAME };
  const followed: Kind[] = ["Node", "Pod", "PersistentVolume", ...builtInKinds];
  return [
    ...followed.flatMap((kind) => ["get", "list", "watch"].map((verb) => ({ verb, kind }))),
    { verb: "patch", kind: "Node" },
    removalPermission(policyOf(drain)),
    ...(["Lease", "ConfigMap"] as const).flatMap((kind) => [
      { verb: "create", kind, namespace },
      { verb: "patch", kind, ...own },
    ]),
    ...["list", "watch"].map((verb) => ({ verb, kind: "Lease" as const, ...own })),
  ];
}

/**
 * Waits for the gates that must be open before the run's first wave. Storage cannot heal while a node is cordoned,
 * and a node that is half upgraded must be finished whatever the gates say. They are then awaited after that wave.
 */
async function checkGates(outer: Context, args: RoleArgs, wave: NodeState[]): Promise<GateReport> {
  const phases = wave.map(({ phase }) => phase);
  const look = (): Promise<GateReport> => lookAtGates(outer.within(args.timeout), args);
  if (phases.length === 0) return look();
  if (phases.includes("upgrading") || phases.includes("verified")) return { ...(await look()), findings: [] };
  const skip_gates = phases.includes("cordoned") ? builtInGates.map(({ name }) => name) : args.skip_gates;
  const report = await waitForGates(outer, { ...args, skip_gates, soak: 0 });
  outer.signal.throwIfAborted();
  return report;
}

/** Takes the lock, and stores the roll with its first page of history. */
async function open(
  outer: Context,
  args: RoleArgs,
  run: Run,
  latest: RollState,
  plan: Planned,
): Promise<void> {
  const [{ namespace }, context] = [args, outer.within(args.timeout)];
  const lock = lockOf(args, run);
  await lock.acquire(context, latest.lease, args.takeover);
  try {
    await restoreRecords(context, latest);
    if (latest.roll && latest.roll.id !== run.roll.id)
      await archiveRoll(context, namespace, { ...latest, roll: latest.roll });
    const roll = await saveRoll(context, namespace, (now) =>
      now?.id === run.roll.id ? { ...run.roll, pause: now.pause, skipped: now.skipped } : run.roll,
    );
    const state = { ...stateUnder(latest, roll), status: "running" } as const;
    plan.findings.push(...(await archiveRoll(context, namespace, state, plan)).findings);
  } catch (error) {
    await lock.release(context);
    throw error;
  }
}

/** Plans what is left of the roll, and only if that is feasible takes the lock and stores it. Else there is no run. */
export async function begin(outer: Context, args: RoleArgs, told: Told): Promise<Run | void> {
  const context = outer.within(args.timeout);
  const { namespace, name, target_version: target, tags, hosts, accept } = args;
  const isRehearsal = !context.write.stores;
  checkVariables([...new Set(hosts.flatMap(({ variables = [] }) => variables))]);
  checkSettingsAgree(hosts);
  await Promise.all([validateGates(args), windowOf(args)]);
  const findings = insistOn(context, await lacking(context, permissionsOf(args)));

  const latest = await readState(context, namespace);
  if (latest.lock && !args.takeover) findings.push(lockedBy(latest.lease!, latest.lock));
  // Check mode goes on past a lock that is held, so as to give the rest of its verdict.
  if (findings.some(isError) && !isRehearsal)
    throw new Blocked("this run has changed nothing, as the lock is held", findings);
  if (latest.other)
    throw new Blocked("this run has changed nothing, as another roll is unfinished", [latest.other]);
  const intent = { name, target, tags, tasks: [...new Set(hosts.flatMap(({ tasks }) => tasks ?? []))] };
  const activeAt = latest.lease?.spec?.renewTime;
  const known = rollToJoin(latest.roll, intent, { namespace, activeAt, now: context.clock.now() });
  const isResumed = known?.state === "running";
  const end = async (how: Told["end"], msg: string): Promise<void> => {
    // A run that was killed with its keeper may have left taints.
    if (isResumed && !latest.lock)
      findings.push(...(await stopSteering(outer.within(args.timeout), latest.all)));
    Object.assign(told, { end: how, msg, findings });
  };
  const paused = isResumed && pauseOf(context, known);
  if (paused && !isRehearsal) return end("paused", paused.msg);

  const party = partyOf(args, latest.all, known);
  const { members, nodes } = party;
  const drafted = await draftRoll(context, latest.all, intent, known);
  const draft = stateUnder(latest, { ...drafted, ...limitsOf(party.pools) });
  const questions = await etcdQuestions(context, latest.all);
  told.hosts = describeHosts(draft, members, questions);
  const asked = hostsToAsk(members, draft.roll, questions);
  if (asked.length > 0) return void (told.order = { step: "preflight", hosts: asked });

  const planned = await planRun(context, args, draft, party);
  const { plan, waves, blocked } = planned;
  const state = stateUnder(latest, { ...withWaves(draft, planned, party), runner: newHolder() });
  findings.push(...accepting([...party.gone, ...planned.findings], accept));
  if (plan.impact.surges.length > 0)
    findings.push(...insistOn(context, await lacking(context, [{ verb: "patch", kind: "Pod" }])));
  const first = findings.some(isError) ? [] : (waves[0] ?? []).map((one) => state.nodes.get(one)!);
  if (!findings.some(isError) && waves.length + blocked.length === 0 && !isResumed) {
    const skipped = nodes.filter((node) => state.nodes.get(nameOf(node))?.phase === "skipped");
    findings.push(...skipped.map((node) => skippedNode(nameOf(node), node)));
    return end("finished", idleSentence(known, skipped.map(nameOf), target));
  }
  const closed = first[0] && (await reasonToPause(context, args, state, first[0].name));
  if (closed && !isRehearsal) return end("paused", `no wave starts: ${closed.msg}`);

  const gates = await checkGates(outer, args, first);
  findings.push(...accepting(gates.findings, accept));
  const shown = { ...plan, waves, findings, gates: gates.gates, feasible: !findings.some(isError) };
  Object.assign(told, presentPlan(shown, state.roll, closed));
  told.page = args.report && (await pageOfPlan(outer, args, { ...planned, plan: shown }, party));
  if (!shown.feasible) return end("failed", `the roll ${verdictOf(shown)}, and nothing was changed`);
  if (waves.length === 0 && blocked.length > 0)
    return end("failed", `${blockedSentence(blocked)}, and no other node is left to do`);

  const controlPlane = nodes.filter(isControlPlane).map(nameOf);
  const hasHook = members.some(({ host }) => host.hooks?.includes("after_control_plane"));
  const terms = {
    ...{ ...planned.terms, holder: state.roll.runner!, roll: state.roll, isRehearsal, controlPlane },
    ...{ hasKeeper: !isRehearsal && args.keeper !== undefined, failures: [], ahead: waves.flat() },
    owesHook: hasHook && controlPlane.length > 0 && !state.roll.past?.includes("after_control_plane"),
  };
  const run = withTurn(terms, "begin", [], false);
  await open(outer, args, run, latest, { findings, dark: plan.impact.dark_services });
  told.findings = args.keeper ? findings : [...findings, noKeeper(namespace)];

  const others = members.length - run.ahead.length - blocked.length;
  told.msg = joined([
    `${known ? `resuming ${titleOfRoll(known)}, which` : "the roll"} ${verdictOf(shown)}: ${count(run.ahead.length, "node")} in ${count(waves.length, "wave")}`,
    others > 0 && `${others} already done, skipped or not needed`,
    blocked.length > 0 && blockedSentence(blocked),
  ]);
  const hostOf = new Map(members.map((one) => [one.name, one.host.name]));
  const inHosts = waves.map((wave) => wave.map((one) => hostOf.get(one)!));
  const split = waves.findLastIndex((wave) => wave.some((one) => controlPlane.includes(one))) + 1;
  told.waves = { control_plane: inHosts.slice(0, split), workers: inHosts.slice(split) };
  Object.assign(told, { hosts: describeHosts(state, members, questions), timeout: args.timeout });
  return run;
}
