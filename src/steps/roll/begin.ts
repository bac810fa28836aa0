import { Blocked } from "../../core/errors.ts";
import { accepting, isError, type Finding } from "../../core/findings/finding.ts";
import { builtInGates } from "../../core/gates/built-in.ts";
import type { GateReport } from "../../core/gates/gate.ts";
import { type Lease, type Node } from "../../core/kube/objects.ts";
import type { Estimate } from "../../core/plan/outline.ts";
import { verdictOf } from "../../core/plan/plan.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { firstControlPlane, waveOf } from "../../core/roll/agenda.ts";
import { hostFindings } from "../../core/roll/hosts.ts";
import { rollToJoin, titleOfRoll } from "../../core/roll/identity.ts";
import { holdingOf, lockedBy, noKeeper } from "../../core/roll/lock.ts";
import {
  busyNode,
  isOut,
  mayBeBusy,
  nodeRecordOf,
  phaseIn,
  skippedNode,
} from "../../core/roll/node-record.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { count, listed } from "../../core/text.ts";
import { validateGates } from "../../options/gate-options.ts";
import type { Context } from "../../ports.ts";
import { lookAtGates, waitForGates } from "../gates/wait-for-gates.ts";
import { archiveRoll } from "../record/archive.ts";
import { readTimings } from "../record/history.ts";
import { insistOn, lacking } from "../shared/permissions.ts";
import type { Outcome } from "../shared/step.ts";
import { judgeHosts } from "../hosts/judge-hosts.ts";
import { readForPlan } from "../snapshot/read-for-plan.ts";
import { acceptedBy, lockSeconds, type RollArgs } from "./args.ts";
import { blockedSentence } from "./finish.ts";
import { checkHosts, describeNode, membersOf, type HostNode, type Member } from "./hosts.ts";
import { newHolder, RollLock } from "./lock.ts";
import { nameOf } from "./members.ts";
import { draftRoll, pendingAmong, withWaves } from "./next-record.ts";
import { permissionsOfRoll } from "./needs.ts";
import { pausedBy, reasonToPause, windowOf } from "./pause.ts";
import { limitsOf, planRun, type RunPlan } from "./plan-run.ts";
import { presentPlan, type Presented } from "./present-plan.ts";
import { stopSteering } from "./steering.ts";
import { loadRoll, saveRoll } from "./store.ts";

export interface Begun extends Presented {
  run?: NonNullable<RollArgs["run"]>;
  waves: string[][];
  hosts: Record<string, HostNode>;
  estimate?: Estimate;
  stores: boolean;
  /** For the role: seconds for its own waits, the roll's waves in all, and the hooks that some host has. */
  timeout: number;
  wave_count?: number;
  hooks: string[];
}

function hostsOf(
  members: Member[],
  { waves }: RunPlan,
  roll: RollRecord,
  nodes: Node[],
): Pick<Begun, "hosts" | "waves" | "hooks"> {
  const byNode = new Map(members.map((member) => [nameOf(member.node), member]));
  const first = firstControlPlane(roll, nodes.filter(isControlPlane), waves.flat());
  const planned = waves.map((wave) => wave.flatMap((name) => byNode.get(name) ?? []));
  const entries = planned.flatMap((wave) => {
    const number = waveOf(roll, wave[0]?.node.metadata.name);
    return wave.map(({ host, node }): [string, HostNode] => [
      host.name,
      {
        ...describeNode(node, roll.id),
        wave: number,
        first_control_plane: nameOf(node) === first,
        verified: phaseIn(roll.id, node) === "verified",
      },
    ]);
  });
  return {
    hosts: Object.fromEntries(entries),
    waves: planned.map((wave) => wave.map(({ host }) => host.name)),
    hooks: [...new Set(members.flatMap(({ host }) => host.hooks ?? []))],
  };
}

/** Check mode goes on past a lock that is held, so as to give the rest of its verdict. */
function checkLock({ write, clock }: Context, lease: Lease | undefined, args: RollArgs): Finding[] {
  const holding = args.takeover ? undefined : holdingOf(lease, clock.now());
  const locked = lease && holding ? [lockedBy(lease, holding)] : [];
  if (locked.length > 0 && write.stores)
    throw new Blocked("this run has changed nothing, as the lock is held", locked);
  return locked;
}

/**
 * Waits for the gates that must be open before the run's first wave. Storage cannot heal while a node is cordoned,
 * and a node that is half upgraded must be finished whatever the gates say. They are then awaited after that wave.
 */
async function checkGates(
  outer: Context,
  args: RollArgs,
  { id }: RollRecord,
  first: Node[],
): Promise<GateReport> {
  const { gates, skip_gates, timeout } = args;
  const look = (): Promise<GateReport> => lookAtGates(outer.within(timeout), args);
  if (first.length === 0) return look();
  const phases = first.flatMap((node) =>
    isOut(node) ? nodeRecordOf(node)!.phase : (phaseIn(id, node) ?? []),
  );
  if (phases.some((phase) => phase !== "cordoned")) return { ...(await look()), findings: [] };
  const skipped = phases.length > 0 ? builtInGates.map(({ name }) => name) : skip_gates;
  const report = await waitForGates(outer, { gates, skip_gates: skipped, timeout });
  outer.signal.throwIfAborted();
  return report;
}

function whyIdle(joined: RollRecord | undefined, skipped: string[], target: string | undefined): string {
  if (!joined) return target ? `every node is already at ${target}` : "no host needs it";
  return skipped.length > 0
    ? `${titleOfRoll(joined)} has ended without ${listed(skipped)}, which it skipped`
    : `${titleOfRoll(joined)} has done every node`;
}

/** Plans what is left of the roll, and only if that is feasible takes the lock and stores it. */
export async function begin(outer: Context, args: RollArgs): Promise<Outcome & Begun> {
  const context = outer.within(args.timeout);
  const { write, clock } = context;
  const { namespace, target_version: target } = args;
  const findings = checkHosts(args);
  await Promise.all([validateGates(args), windowOf(args)]);
  const run = { holder: newHolder(), kept: write.stores && args.keeper !== undefined };
  const lock = new RollLock(namespace, run.holder, lockSeconds(args, run.kept));

  findings.push(...insistOn(context, await lacking(context, permissionsOfRoll(args))));
  const lease = await lock.read(context);
  findings.push(...checkLock(context, lease, args));
  const latest = await loadRoll(context, namespace);
  const intent = {
    name: args.name,
    target,
    tasks: [...new Set((args.hosts ?? []).flatMap(({ tasks }) => tasks ?? []))],
  };
  const joined = rollToJoin(latest, intent, {
    namespace,
    activeAt: lease?.spec?.renewTime,
    now: clock.now(),
  });
  const idle = { findings, waves: [], hosts: {}, hooks: [], stores: write.stores, timeout: args.timeout };
  // A run that was killed with its keeper may have left taints.
  const rest = async (msg: string, refusal?: Presented): Promise<Outcome & Begun> => {
    if (joined?.state === "running" && !holdingOf(lease, clock.now()))
      findings.push(...(await stopSteering(outer.within(args.timeout))));
    return { ...idle, ...(refusal && { ...refusal, failed: true }), msg };
  };
  const paused = joined?.state === "running" && pausedBy(joined);
  if (paused && write.stores) return rest(paused);

  const [state, timings] = await Promise.all([
    readForPlan(context, { targetVersion: target }),
    readTimings(context, namespace),
  ]);
  const { members, gone } = membersOf(args, state.nodes, joined);
  const draft = { ...(await draftRoll(context, state.nodes, joined, args)), ...limitsOf(members, args) };
  const pending = await pendingAmong(context, members, state, draft, args);
  const planned = planRun(state, { members, pending, roll: draft, timings, now: clock.now() }, args);
  const roll = { ...withWaves(draft, planned, members, state.nodes), runner: run.holder };
  const present = new Set(state.nodes.map(nameOf));
  roll.gone = [...new Set([...(roll.gone ?? []), ...gone.map(({ object }) => object.name)])].filter(
    (name) => !present.has(name),
  );

  const toDo = new Set(pending);
  const due = members.filter(({ node }) => toDo.has(node));
  const ofHosts = [
    ...due.flatMap(({ host }) => hostFindings(host)),
    ...(await judgeHosts(context, due, state, target)),
  ];
  findings.push(...accepting([...ofHosts, ...gone, ...planned.findings], acceptedBy(args)));
  findings.push(...pending.filter(mayBeBusy).map(busyNode));
  const isFeasible = !findings.some(isError);
  const { waves, blocked } = planned;
  if (isFeasible && waves.length === 0 && joined?.state !== "running" && blocked.length === 0) {
    const skipped = members
      .map(({ node }) => node)
      .filter((node) => roll.skipped?.includes(nameOf(node)) && phaseIn(roll.id, node) !== "done");
    findings.push(...skipped.map((node) => skippedNode(nameOf(node), node)));
    return rest(`nothing to do: ${whyIdle(joined, skipped.map(nameOf), target)}`);
  }
  const closed =
    isFeasible && waves.length > 0 && (await reasonToPause(context, args, roll, state.nodes, waves[0]?.[0]));
  if (closed && write.stores) return rest(`no wave starts: ${closed.msg}`);

  const first = pending.filter((node) => waves[0]?.includes(nameOf(node)));
  const gates = await checkGates(outer, args, roll, isFeasible ? first : []);
  findings.push(...accepting(gates.findings, acceptedBy(args)));

  const verdict = verdictOf({ ...planned.plan, feasible: !findings.some(isError), findings });
  const storing = outer.within(args.timeout);
  const shown = await presentPlan(
    storing,
    {
      state,
      members,
      planned,
      firstWave: roll.firstWave,
      findings,
      gates: gates.gates,
      closed: closed || undefined,
    },
    args,
  );
  if (findings.some(isError)) return rest(`the roll ${verdict}, and nothing was changed`, shown);
  if (waves.length === 0 && blocked.length > 0)
    return rest(`${blockedSentence(blocked)}, and no other node is left to do`, shown);

  await lock.acquire(storing, lease, args.takeover);
  try {
    if (latest && !joined) await archiveRoll(storing, { namespace, roll: latest, nodes: state.nodes });
    const stored = await saveRoll(storing, namespace, (now) =>
      now?.id === roll.id ? { ...roll, pause: now.pause, skipped: now.skipped } : roll,
    );
    findings.push(
      ...(await archiveRoll(storing, { namespace, roll: stored, nodes: state.nodes, planned: findings }))
        .findings,
    );
  } catch (error) {
    await lock.release(storing);
    throw error;
  }

  if (args.in_role && !args.keeper) findings.push(noKeeper(namespace));
  const size = waves.flat().length;
  const others = members.length - size - blocked.length;
  const parts = [
    `${joined ? `resuming ${titleOfRoll(joined)}, which` : "the roll"} ${verdict}: ${count(size, "node")} in ${count(waves.length, "wave")}`,
    others > 0 && `${others} already done, skipped or not needed`,
    blocked.length > 0 && blockedSentence(blocked),
  ];
  return {
    ...idle,
    ...shown,
    ...hostsOf(members, planned, roll, state.nodes),
    msg: parts.filter(Boolean).join("; "),
    run: { id: roll.id, ...run, blocked },
    estimate: planned.plan.estimate,
    wave_count: roll.waves.length,
  };
}
