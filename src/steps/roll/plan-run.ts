import { InputError } from "../../core/errors.ts";
import { isError, type Finding } from "../../core/findings/finding.ts";
import { isControlPlane } from "../../core/kube/node-roles.ts";
import { nameOf, type Node } from "../../core/kube/objects.ts";
import { balancerWait } from "../../core/kube/services.ts";
import { poolsByNode, poolsOf, type Pool } from "../../core/plan/pools.ts";
import type { Timings } from "../../core/plan/wave-options.ts";
import { isOut } from "../../core/roll/node-record.ts";
import {
  aheadOfControlPlane,
  brokenByRoll,
  downElsewhere,
  nodesOut,
  refusalOf,
} from "../../core/roll/outage.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import { isUpgradedBy, phaseOf, type OpenState } from "../../core/roll/state.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { groupBy } from "../../core/text.ts";
import { planRoll } from "../plan/upgrade-plan.ts";
import type { Member } from "./hosts.ts";
import { acceptedBy, drainOf, type RoleArgs } from "./scene.ts";

export interface RunPlan {
  plan: ReturnType<typeof planRoll>;
  /** As they will run, those that an earlier run was in the middle of first. */
  waves: string[][];
  findings: Finding[];
  /** With on_blocked: skip, the nodes that are left out. */
  blocked: string[];
  usesBalancers: boolean;
  /** Seconds, for the nodes whose pool has its own. */
  soaks: Record<string, number>;
}

function poolsFor(members: Member[], args: RoleArgs): Pool[] {
  const nodes = members.map(({ node }) => node);
  return poolsOf(
    nodes,
    args,
    Object.fromEntries(members.map(({ host, node }) => [nameOf(node), host.max_unavailable])),
  );
}

/** Each host's own limit. A percentage is of all the hosts, done or not, as it is for slipway plan. */
export function limitsOf(members: Member[], args: RoleArgs): Pick<RollRecord, "maxUnavailable" | "limits"> {
  const own = [...poolsByNode(poolsFor(members, args))].map(
    ([name, pool]) => [name, pool.maxUnavailable] as const,
  );
  const maxUnavailable = own.reduce((most, [, limit]) => Math.max(most, limit), 1);
  const lower = own.filter(([, limit]) => limit < maxUnavailable);
  return { maxUnavailable, limits: lower.length > 0 ? Object.fromEntries(lower) : undefined };
}

/** A verified node's workloads may need the rest of its wave back, so it settles with the last of that. */
function withVerified(planned: string[][], inProgress: string[], verified: string[]): string[][] {
  const waves = planned.map((wave) => [...wave]);
  const resumed = waves.findLast((wave) => wave.some((name) => inProgress.includes(name)));
  if (resumed) resumed.push(...verified);
  else if (verified.length > 0) waves.unshift(verified);
  return waves;
}

/** A play's waves. In a play of the user's own they are its batches, where those are known beforehand. */
function wavesOfPlay(play: Member[], planned: string[][]): string[][] {
  const [going, own] = [new Set(planned.flat()), new Set(play.map(({ node }) => nameOf(node)))];
  if (play.some(({ host }) => host.batch === undefined))
    return planned.map((wave) => wave.filter((name) => own.has(name))).filter((wave) => wave.length > 0);
  const batches = groupBy(
    play.filter(({ node }) => going.has(nameOf(node))),
    ({ host }) => host.batch,
  );
  return [...batches.values()].map((batch) => batch.map(({ node }) => nameOf(node)));
}

/** What each wave's cordon will say of the nodes that are out, if nothing changes until then. */
function outageFindings(waves: string[][], out: Finding[], state: OpenState): Finding[] {
  const { all, roll } = state;
  const byName = new Map(all.map((node) => [nameOf(node), node]));
  const broken = brokenByRoll(state);
  let left = out.filter(({ object }) => !broken.some((one) => one.object.name === object.name));
  const errors = new Map<string, Finding>();
  let later = waves
    .flat()
    .flatMap((name) => byName.get(name) ?? [])
    .filter(isControlPlane);
  for (const names of waves) {
    later = later.filter((node) => !names.includes(nameOf(node)));
    const wave = names
      .flatMap((name) => byName.get(name) ?? [])
      .filter((node) => phaseOf(node, roll) !== "verified");
    const refusal = refusalOf(wave, left, roll, byName);
    // No node is to blame where a play's batch is too large by itself.
    if (refusal?.findings.length === 0) throw new InputError(refusal.msg);
    for (const one of [...(refusal?.findings ?? []), ...aheadOfControlPlane(wave, later, roll)])
      errors.set(one.code + one.object.name, one);
    left = left.filter(({ code, object }) => code === "ForeignCordon" || !names.includes(object.name));
  }
  const warnings = left
    .filter(({ code, object }) => !errors.has(code + object.name))
    .map((one): Finding => ({ ...one, severity: "warning" }));
  return [...broken, ...errors.values(), ...warnings, ...downElsewhere(state)];
}

export interface RunTerms {
  members: Member[];
  /** Those of the members' nodes that are still to do. */
  pending: Node[];
  /** The roll as it stands, with this run's limits. */
  state: OpenState;
  timings?: Timings;
  now: number;
}

/** Plans what is left of the roll. */
export function planRun(
  cluster: ClusterState,
  { members, pending, state, timings, now }: RunTerms,
  args: RoleArgs,
): RunPlan {
  const wait = balancerWait(args, cluster.objects.Service);
  const pools = poolsFor(members, args);
  const plays = [...groupBy(members, ({ host }) => host.play).values()];
  const verified = pending.filter((node) => phaseOf(node, state.roll) === "verified").map(nameOf);
  const inProgress = pending.filter(isOut).map(nameOf);
  const out = nodesOut(state, acceptedBy(args));
  const staysOut = out.filter(({ object }) => !inProgress.includes(object.name)).length;
  const room = (limit: number): number => Math.max(1, limit - staysOut);
  const canary = members.find(({ host }) => host.name === args.canary)?.node.metadata.name ?? args.canary;
  const hasHadCanary = state.all.some((node) => !isControlPlane(node) && isUpgradedBy(state.roll, node));
  const planWithout = (blocked: string[]): RunPlan["plan"] =>
    planRoll(cluster, {
      nodes: pending.map(nameOf).filter((name) => !verified.includes(name) && !blocked.includes(name)),
      inProgress,
      plays: plays.map((play) => play.map(({ node }) => nameOf(node))),
      pools: pools.map((pool) => ({ ...pool, maxUnavailable: room(pool.maxUnavailable) })),
      targetVersion: args.target_version,
      drain: drainOf(args),
      patience: args.timeout,
      accept: acceptedBy(args),
      canary: canary ?? (hasHadCanary ? false : undefined),
      balancerWait: wait,
      preferUpgraded: args.prefer_upgraded,
      timings,
      now,
    });

  const blocked: string[] = [];
  const blockers: Finding[] = [];
  let plan = planWithout(blocked);
  while (args.on_blocked === "skip") {
    const untouched = new Set(plan.waves.flat().filter((name) => !inProgress.includes(name)));
    const found = plan.findings.filter((one) => isError(one) && untouched.has(one.node ?? ""));
    if (found.length === 0) break;
    blocked.push(...new Set(found.flatMap(({ node }) => node ?? [])));
    blockers.push(...found.map((one): Finding => ({ ...one, severity: "warning" })));
    plan = planWithout(blocked);
  }

  const planned = withVerified(plan.waves, inProgress, verified);
  const waves = plays.flatMap((play) => wavesOfPlay(play, planned));
  const soaks = [...poolsByNode(pools)].filter(([, { soak }]) => soak !== args.soak);
  return {
    plan,
    waves,
    blocked,
    findings: [...outageFindings(waves, out, state), ...blockers, ...plan.findings],
    usesBalancers: wait !== undefined,
    soaks: Object.fromEntries(soaks.map(([name, { soak }]) => [name, soak])),
  };
}
