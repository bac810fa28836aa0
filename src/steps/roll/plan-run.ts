import { asWarning, isAccepted, isError, type Finding } from "../../core/findings/finding.ts";
import { nameOf, pathOf } from "../../core/kube/objects.ts";
import { balancerWait } from "../../core/kube/services.ts";
import { componentsBehind } from "../../core/kube/version.ts";
import type { Plan } from "../../core/plan/plan.ts";
import { poolsByNode } from "../../core/plan/pools.ts";
import { termsOfRest } from "../../core/roll/agenda.ts";
import { hostFindings, wrongHosts } from "../../core/roll/hosts.ts";
import { withLostRecord } from "../../core/roll/lost-records.ts";
import type { Run } from "../../core/roll/machine.ts";
import { isOut } from "../../core/roll/node-record.ts";
import { outageOfWaves } from "../../core/roll/outage.ts";
import { hasWorkLeft, phaseOf, type OpenState } from "../../core/roll/state.ts";
import type { ClusterState } from "../../core/snapshot/state.ts";
import { groupBy, joined, listed } from "../../core/text.ts";
import type { Context } from "../../ports.ts";
import { judgeHosts } from "../hosts/judge-hosts.ts";
import { planRoll } from "../plan/upgrade-plan.ts";
import { doneUnderName, readTimings } from "../record/history.ts";
import { readForPlan } from "../snapshot/read-for-plan.ts";
import { etcdFindings, type Member, type Party } from "./hosts.ts";
import type { RoleArgs } from "./scene.ts";

export interface RunPlan {
  cluster: ClusterState;
  plan: Plan;
  /** As they will run, those that an earlier run was in the middle of first. */
  waves: string[][];
  /** Of the hosts too. */
  findings: Finding[];
  /** With on_blocked: skip, the nodes that are left out. */
  blocked: string[];
  terms: Pick<Run, "doubts" | "usesBalancers" | "soaks">;
}

const namesOf = (members: Member[]): string[] => members.map(({ name }) => name);

/** A verified node's workloads may need the rest of its wave back, so it settles with the last of that. */
function withVerified(planned: string[][], inProgress: string[], verified: string[]): string[][] {
  const resumed = planned.findLast((wave) => wave.some((name) => inProgress.includes(name)));
  if (!resumed) return verified.length > 0 ? [verified, ...planned] : planned;
  return planned.map((wave) => (wave === resumed ? [...wave, ...verified] : wave));
}

/** A play's waves. In a play of the user's own they are its batches, where those are known beforehand. */
function wavesOfPlay(play: Member[], planned: string[][]): string[][] {
  const [going, own] = [new Set(planned.flat()), new Set(namesOf(play))];
  const batches = [...groupBy(play, ({ host }) => host.batch).values()].map(namesOf);
  return (play.some(({ host }) => host.batch === undefined) ? planned : batches)
    .map((wave) => wave.filter((name) => own.has(name) && going.has(name)))
    .filter((wave) => wave.length > 0);
}

/** Plans what is left of the roll. A node that it has begun on is always finished, unless it is skipped. */
export async function planRun(
  context: Context,
  args: RoleArgs,
  state: OpenState,
  party: Party,
): Promise<RunPlan> {
  const { namespace, target_version: targetVersion, accept = [] } = args;
  const [{ roll }, { members, pools }] = [state, party];
  // With a target, only the nodes' versions count.
  const isNamed = roll.name !== undefined && roll.target === undefined;
  const [read, timings, doneBefore] = await Promise.all([
    readForPlan(context, { targetVersion }),
    readTimings(context, namespace),
    isNamed ? doneUnderName(context, namespace, roll) : undefined,
  ]);
  const cluster = { ...read, nodes: read.nodes.map((node) => withLostRecord(node, roll)) };
  const behind = componentsBehind(cluster.objects.Pod ?? [], roll.target);
  const isExcused = ({ host, node, name }: Member): boolean | undefined =>
    ["pending", "done"].includes(phaseOf(node, roll)) && (host.needed === false || doneBefore?.has(name));
  const toDo = members.filter((one) => hasWorkLeft(one.node, roll, behind) && !isExcused(one));
  const pending = toDo.map(({ node }) => node);
  const verified = pending.filter((node) => phaseOf(node, roll) === "verified").map(nameOf);
  const inProgress = pending.filter(isOut).map(nameOf);
  const plays = [...groupBy(members, ({ host }) => host.play).values()];
  const canary = members.find(({ host }) => host.name === args.canary)?.name ?? args.canary;
  const wait = balancerWait(args, cluster.objects.Service);
  const planWithout = (blocked: string[]): Plan =>
    planRoll(cluster, {
      ...{ targetVersion, accept, timings, inProgress, drain: args.drain, now: context.clock.now() },
      ...{ patience: args.timeout, balancerWait: wait, preferUpgraded: args.prefer_upgraded },
      ...termsOfRest(state, { pools, inProgress, canary, accept }),
      nodes: pending.map(nameOf).filter((name) => !verified.includes(name) && !blocked.includes(name)),
      plays: plays.map(namesOf),
    });

  const blockers: Finding[] = [];
  let [plan, blocked] = [planWithout([]), [] as string[]];
  while (args.on_blocked === "skip") {
    const untouched = new Set(plan.waves.flat().filter((name) => !inProgress.includes(name)));
    const found = plan.findings.filter((one) => isError(one) && untouched.has(one.node ?? ""));
    if (found.length === 0) break;
    blockers.push(...found.map(asWarning));
    plan = planWithout((blocked = [...new Set(blockers.map(({ node }) => node!))]));
  }

  const waves = plays.flatMap((play) => wavesOfPlay(play, withVerified(plan.waves, inProgress, verified)));
  const hasEtcd = members.some(({ host }) => host.etcd);
  const findings = [
    ...wrongHosts(members),
    ...toDo.flatMap(({ host, node }) => [...hostFindings(host), ...etcdFindings(host, node, cluster.nodes)]),
    ...(await judgeHosts(context, toDo, cluster, targetVersion)),
    ...outageOfWaves(state, waves, accept),
    ...blockers,
    ...plan.findings.filter((one) => !(hasEtcd && one.code === "NotChecked" && one.object.kind === "Etcd")),
  ];
  const jobs = listed([...new Set(plan.impact.jobs.filter(({ may_stop }) => may_stop).map(pathOf))]);
  const ofJobs = jobs && `${jobs} is still running when the wait for it ends`;
  const hasAccepted = plan.accepted > 0 || findings.some((one) => isError(one) && isAccepted(one, accept));
  const doubts = joined([ofJobs, hasAccepted && "it stops at an accepted finding"], ", and unless ");
  const own = [...poolsByNode(pools)].flatMap(([name, { soak }]) =>
    soak === args.soak ? [] : [[name, soak]],
  );
  const terms = { doubts, usesBalancers: wait !== undefined, soaks: Object.fromEntries(own) };
  return { cluster, plan, waves, blocked, findings, terms };
}
