import { InputError } from "../../core/errors.ts";
import { isError, type Finding } from "../../core/findings/finding.ts";
import type { Node } from "../../core/kube/objects.ts";
import { poolsByNode, poolsOf, type Pool } from "../../core/plan/pools.ts";
import type { Timings } from "../../core/plan/wave-options.ts";
import { isOut, phaseIn } from "../../core/roll/node-record.ts";
import { brokenByRoll, downElsewhere, nodesOut, refusalOf } from "../../core/roll/outage.ts";
import type { RollRecord } from "../../core/roll/roll-record.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { groupBy } from "../../core/text.ts";
import { planRoll } from "../plan/upgrade-plan.ts";
import { acceptedBy, drainOf, type RollArgs } from "./args.ts";
import type { Member } from "./hosts.ts";
import { nameOf } from "./members.ts";

export interface RunPlan {
  plan: ReturnType<typeof planRoll>;
  /** As they will run, those that an earlier run was in the middle of first. */
  waves: string[][];
  findings: Finding[];
  /** With on_blocked: skip, the nodes that are left out. */
  blocked: string[];
}

function poolsFor(members: Member[], args: RollArgs): Pool[] {
  const nodes = members.map(({ node }) => node);
  return poolsOf(
    nodes,
    args,
    Object.fromEntries(members.map(({ host, node }) => [nameOf(node), host.max_unavailable])),
  );
}

/** Each host's own limit. A percentage is of all the hosts, done or not, as it is for slipway plan. */
export function limitsOf(members: Member[], args: RollArgs): Pick<RollRecord, "maxUnavailable" | "limits"> {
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

/** In a play of the user's own, its batches are the waves. */
function inBatches(members: Member[], planned: Set<string>, batches: Record<string, unknown>): string[][] {
  const going = members.filter(({ node }) => planned.has(nameOf(node)));
  return [...groupBy(going, ({ host }) => batches[host.name]).values()].map((batch) =>
    batch.map(({ node }) => nameOf(node)),
  );
}

/** What each wave's cordon will say of the nodes that are out, if nothing changes until then. */
function outageFindings(waves: string[][], out: Finding[], nodes: Node[], roll: RollRecord): Finding[] {
  const byName = new Map(nodes.map((node) => [nameOf(node), node]));
  const broken = brokenByRoll(nodes, roll);
  let left = out.filter(({ object }) => !broken.some((one) => one.object.name === object.name));
  const errors = new Map<string, Finding>();
  for (const names of waves) {
    const wave = names
      .flatMap((name) => byName.get(name) ?? [])
      .filter((node) => phaseIn(roll.id, node) !== "verified");
    const refusal = refusalOf(wave, left, roll, byName);
    // No node is to blame where a play's batch is too large by itself.
    if (refusal?.findings.length === 0) throw new InputError(refusal.msg);
    for (const one of refusal?.findings ?? []) errors.set(one.code + one.object.name, one);
    left = left.filter(({ code, object }) => code === "ForeignCordon" || !names.includes(object.name));
  }
  const warnings = left
    .filter(({ code, object }) => !errors.has(code + object.name))
    .map((one): Finding => ({ ...one, severity: "warning" }));
  return [...broken, ...errors.values(), ...warnings, ...downElsewhere(nodes, roll)];
}

export interface RunTerms {
  members: Member[];
  /** Those of the members' nodes that are still to do. */
  pending: Node[];
  /** The roll as it stands, with this run's limits. */
  roll: RollRecord;
  timings?: Timings;
  now: number;
}

/** Plans what is left of the roll. */
export function planRun(
  state: ClusterState,
  { members, pending, roll, timings, now }: RunTerms,
  args: RollArgs,
): RunPlan {
  const verified = pending.filter((node) => phaseIn(roll.id, node) === "verified").map(nameOf);
  const inProgress = pending.filter(isOut).map(nameOf);
  const out = nodesOut(state.nodes, roll, acceptedBy(args));
  const staysOut = out.filter(({ object }) => !inProgress.includes(object.name)).length;
  const room = (limit: number): number => Math.max(1, limit - staysOut);
  const canary = members.find(({ host }) => host.name === args.canary)?.node.metadata.name ?? args.canary;
  const planWithout = (blocked: string[]): RunPlan["plan"] =>
    planRoll(state, {
      nodes: pending.map(nameOf).filter((name) => !verified.includes(name) && !blocked.includes(name)),
      inProgress,
      pools: poolsFor(members, args).map((pool) => ({ ...pool, maxUnavailable: room(pool.maxUnavailable) })),
      targetVersion: args.target_version,
      drain: drainOf(args),
      accept: acceptedBy(args),
      canary,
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
  const { batches = {} } = args;
  const waves =
    Object.keys(batches).length > 0 ? inBatches(members, new Set(planned.flat()), batches) : planned;
  return {
    plan,
    waves,
    blocked,
    findings: [...outageFindings(waves, out, state.nodes, roll), ...blockers, ...plan.findings],
  };
}
