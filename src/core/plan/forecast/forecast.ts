import { budgetTitle } from "../../drain/budgets.ts";
import { podFinding, type Finding } from "../../findings/finding.ts";
import { hasLocalTraffic, servesLoadBalancers, type Service } from "../../kube/services.ts";
import { median } from "../../numbers.ts";
import { duration } from "../../record/time.ts";
import { count, groupBy, listed } from "../../text.ts";
import type { Model, Replica } from "../model.ts";
import type { Estimate } from "../outline.ts";
import { poolsByNode } from "../pools.ts";
import type { Wave } from "../simulate/roll-simulation.ts";
import type { WaveOptions } from "../wave-options.ts";
import { ASSUMED_START, ASSUMED_STOP, graceOf, Pace } from "./pace.ts";
import { queuesOf, timeWave, type Chain, type WaveTime } from "./wave-time.ts";

/** What the role's own steps cost a wave, until a roll has measured it. */
const ASSUMED_WAVE = 1.5;
/** What ansible-playbook needs to start and to end, which no record shows. */
const ANSIBLE = 2;
/** How much longer than the forecast a timeout should be. */
const MARGIN = 1.5;

export interface DrainLimit {
  /** 0 for no limit. */
  seconds: number;
  /** Whether it counts from the drain's last progress, and not from its start. */
  slides: boolean;
}

/** How long the waves will take, and the drains that would outlast their limit. */
export function forecast(
  model: Model,
  waves: Wave[],
  backends: Map<Service, Replica[]>,
  options: WaveOptions,
  limit: DrainLimit,
): { estimate: Estimate; findings: Finding[] } {
  const { timings, balancerWait = 0 } = options;
  const poolOf = poolsByNode(options.pools);
  const pace = new Pace(model, timings);
  const measured = new Map(Object.entries(timings?.nodeSeconds ?? {}));
  const typicalTasks = median([...measured.values()]) ?? 0;
  const local = new Set([...backends].flatMap(([service, pods]) => (hasLocalTraffic(service) ? pods : [])));
  const serves = (node: number): boolean => servesLoadBalancers(model.fleet.nodes[node]!);
  const serving = model.fleet.nodes.filter(servesLoadBalancers).length;
  const settleOf = ({ nodes }: Wave): number =>
    Math.max(poolOf.get(nameOf(model, nodes[0]!))!.soak, timings?.settleSeconds ?? 0);
  const secondsOf = (wave: Wave, { drained, replaced, afterUncordon }: WaveTime, wait: number): number => {
    const tasks = Math.max(...wave.nodes.map((node) => measured.get(nameOf(model, node)) ?? typicalTasks));
    const fixed = (timings?.waveSeconds ?? ASSUMED_WAVE) + settleOf(wave);
    return fixed + Math.max(Math.max(drained, wait) + tasks + afterUncordon, replaced);
  };
  const slowest = {
    start: pace.start.bind(pace),
    stop: (replica: Replica) => pace.measuredStop(replica) ?? graceOf(replica),
  };

  const isTooSlow = ({ seconds, longestPause }: Chain): boolean =>
    limit.seconds > 0 && (limit.slides ? longestPause : seconds) > limit.seconds;

  const seconds: number[] = [];
  const slow: Chain[] = [];
  const once = waves.length > 0 && timings?.runSeconds !== undefined ? timings.runSeconds + ANSIBLE : 0;
  let atWorst = once;
  /** What load balancers still need to take the last wave back, before the next may leave them. */
  let rejoining = 0;
  for (const wave of waves) {
    const queues = queuesOf(wave.evictions);
    const leaving = wave.nodes.filter(serves).length;
    // The last nodes that can serve stay in until their tasks begin.
    const wait = leaving > 0 && leaving < serving ? rejoining + balancerWait : 0;
    const notBefore = (replica: Replica): number => (local.has(replica) ? wait : 0);
    const time = timeWave(queues, pace, notBefore);
    seconds.push(Math.round(10 * secondsOf(wave, time, wait)) / 10);
    atWorst += secondsOf(wave, timeWave(queues, slowest, notBefore), wait);
    rejoining = leaving > 0 ? Math.max(0, balancerWait - time.afterUncordon - settleOf(wave)) : 0;
    slow.push(...time.chains.filter(isTooSlow));
  }
  const total = Math.round(seconds.reduce((sum, one) => sum + one, once));
  const evicted = waves.flatMap(({ evictions }) => evictions.map(({ replica }) => replica));
  const basis = [
    ...aboutPods(evicted, pace, atWorst),
    ...aboutJobs(evicted),
    ...aboutWaves(options, typicalTasks, once),
  ].join(" ");
  return {
    estimate: { seconds: total, waves: seconds, basis },
    findings: tooSlow(model, slow, pace, limit),
  };
}

function nameOf({ fleet }: Model, node: number): string {
  return fleet.nodes[node]!.metadata.name;
}

function aboutPods(evicted: Replica[], pace: Pace, atWorst: number): string[] {
  if (evicted.length === 0) return ["No pod is evicted."];
  const workloads = [...new Set(evicted.map(({ workload }) => workload))].filter((one) => one !== undefined);
  const unknown = workloads.filter((workload) => pace.shownStart(workload) === undefined).length;
  const guess = duration(pace.typicalStart ?? ASSUMED_START);
  const starts =
    unknown < workloads.length || unknown === 0
      ? "It rests on how long each workload's pods took to get ready, and on the turns that budgets make them take."
      : "It rests on the turns that budgets make pods take.";
  const stops = evicted.every((replica) => !replica.workload || pace.measuredStop(replica) !== undefined)
    ? "The time that pods take to stop is from earlier rolls."
    : `A pod whose stop was not measured is taken to stop within ${duration(ASSUMED_STOP)}; if each such pod uses its whole grace period, the roll takes ${duration(atWorst)}.`;
  const guessed = `${count(unknown, "workload shows", "workloads show")} no start time, so ${guess} is assumed.`;
  return [starts, ...(unknown > 0 ? [guessed] : []), stops];
}

function aboutJobs(evicted: Replica[]): string[] {
  const waited = evicted.filter(({ verdict }) => verdict.waitSeconds);
  const nodes = [...new Set(waited.flatMap(({ pod }) => pod.spec?.nodeName ?? []))];
  const longest = waited.reduce((most, { verdict }) => Math.max(most, verdict.waitSeconds ?? 0), 0);
  return nodes.length > 0
    ? [`On top of that, ${listed(nodes, 10)} may wait up to ${duration(longest)} for a Job.`]
    : [];
}

function aboutWaves(
  { timings, pools, balancerWait }: WaveOptions,
  typicalTasks: number,
  once: number,
): string[] {
  const soaks = [...new Set(pools.map(({ soak }) => soak))];
  const hasTasks = timings && Object.keys(timings.nodeSeconds).length > 0;
  return [
    hasTasks
      ? `Your tasks took about ${duration(typicalTasks)} a node in ${count(timings.rolls, "earlier roll")}.`
      : "It leaves out your tasks and the reboot, as no earlier roll has measured them: add their time for each wave.",
    ...(once > 0 ? [`Starting and ending the run adds ${duration(once)}.`] : []),
    ...(soaks.some(Boolean) ? [`Each wave has a soak of ${soaks.map(duration).join(" or ")}.`] : []),
    ...(balancerWait
      ? [
          `Load balancers get ${duration(balancerWait)} to take a wave back, and as long to let go of the next, beside its drain.`,
        ]
      : []),
    "It leaves out waits for gates and operators, image pulls that take longer than before, and pauses.",
  ];
}

/** One warning for each workload. All give the one timeout that does for the whole roll. */
function tooSlow(model: Model, slow: Chain[], pace: Pace, limit: DrainLimit): Finding[] {
  const longestFirst = slow.toSorted((a, b) => b.seconds - a.seconds);
  const enough = 60 * Math.ceil((MARGIN * (longestFirst[0]?.seconds ?? 0)) / 60);
  const ends = limit.slides
    ? `stops after ${duration(limit.seconds)} without progress`
    : `its timeout is ${duration(limit.seconds)}`;
  const byWorkload = groupBy(longestFirst, ({ last }) => last.replica.family);
  return [...byWorkload.values()].map(([{ last, budget, pods, atOnce, seconds }]) => {
    const { pod, workload } = last.replica;
    const start = workload ? duration(pace.start(workload)) : undefined;
    const isChain = pods > atOnce;
    const pacer = budget ? budgetTitle(budget.sums.budget) : "the roll";
    const cause = isChain
      ? `${pacer} lets ${count(pods, "pod")} go ${atOnce} at a time${start ? `, and each takes about ${start} to get ready` : ""}`
      : "its pods are slow to start or to stop";
    const message = `the drain would take about ${duration(seconds)}, and ${ends}: ${cause}`;
    const remedy = [
      { set: "drain.timeout", to: `${enough / 60}m` },
      ...(isChain && budget ? [", or let the budget allow more pods to be down"] : []),
    ];
    const found = podFinding("warning", "DrainTooSlow", pod, message, remedy, budget && [budget.sums.budget]);
    return { ...found, node: nameOf(model, last.node) };
  });
}
