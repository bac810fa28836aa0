import { isOperated } from "../../operators/operators.ts";
import { groupBy } from "../../text.ts";
import type { CountedBudget, Replica, Workload } from "../model.ts";
import type { Eviction } from "../simulate/roll-simulation.ts";

export interface PodTimes {
  start(workload: Workload): number;
  stop(replica: Replica): number;
}

export type Queue = [Eviction, ...Eviction[]];

/** Pods that leave a node one after another, as a budget lets them, written or not. */
export interface Chain {
  /** The one that goes last. */
  last: Eviction;
  budget?: CountedBudget;
  pods: number;
  atOnce: number;
  /** Until the last may go. */
  lastTurn: number;
  /** Until the last has gone. */
  seconds: number;
  /** The longest time in which none goes. */
  longestPause: number;
}

/** Seconds from a wave's first eviction. */
export interface WaveTime {
  chains: Chain[];
  /** Until its nodes' tasks may begin: all pods gone, and their replacements on upgraded nodes ready. */
  drained: number;
  /** Until every replacement that had a node at once is ready. */
  replaced: number;
  /** What the pods that wait for their own node need after the uncordon. */
  afterUncordon: number;
}

/** From an eviction to its replacement's start, and from its being ready to the next eviction. */
const CONTROLLERS = 0.15;

/** A wave's evictions by what paces them. A pod that waits for its node keeps its place in a budget, so it is last. */
export function queuesOf(evictions: Eviction[]): Queue[] {
  const waitsLast = [...evictions.filter((one) => !waits(one)), ...evictions.filter(waits)];
  return [...groupBy(waitsLast, ({ replica }) => pacerOf(replica)).values()];
}

type NotBefore = (replica: Replica) => number;

/** `notBefore` is the second until which a pod stays, whatever its budget allows. */
export function timeWave(queues: Queue[], times: PodTimes, notBefore: NotBefore): WaveTime {
  const inTurns = queues.filter(
    ([{ replica }, ...rest]) => mayLead(replica) && rest.length >= allowanceOf(replica)!,
  );
  const { chains } = timeQueues(inTurns, times, notBefore, 0);
  return timeQueues(queues, times, notBefore, Math.max(0, ...chains.map(({ lastTurn }) => lastTurn)));
}

/** Until `lastTurn`, only pods go whose budget needs their replacements. */
function timeQueues(queues: Queue[], times: PodTimes, notBefore: NotBefore, lastTurn: number): WaveTime {
  const time: WaveTime = { chains: [], drained: 0, replaced: 0, afterUncordon: 0 };
  const lastReady = new Map<Workload, number>();
  const queued = new Map<Workload, number>();
  for (const members of queues) {
    const budget = budgetOf(members[0].replica);
    const atOnce = allowanceOf(members[0].replica) ?? members.length;
    // Under a budget that never allows, each pod gets a successor of its own.
    const surgesAll = budget?.hopeless && members.some(({ isSurged }) => isSurged);
    const free: number[] = [];
    const chain: Chain = {
      last: members[0],
      budget,
      pods: members.length,
      atOnce,
      lastTurn: 0,
      seconds: 0,
      longestPause: 0,
    };
    for (const [turn, eviction] of members.entries()) {
      const { replica, lands, isSurged } = eviction;
      const { workload } = replica;
      const start = workload && replica.healthy ? times.start(workload) + CONTROLLERS : 0;
      const goesFirst = mayLead(replica) && (surgesAll || turn + atOnce < members.length);
      chain.lastTurn = Math.max(free[turn % atOnce] ?? 0, notBefore(replica));
      const allowed = Math.max(chain.lastTurn, goesFirst ? 0 : lastTurn);
      const gone = allowed + (isSurged || surgesAll ? start : 0) + times.stop(replica);
      // Other pods go while it leaves them the room.
      chain.longestPause = Math.max(chain.longestPause, gone - (allowed - chain.lastTurn) - chain.seconds);
      if (gone >= chain.seconds) [chain.last, chain.seconds] = [eviction, gone];
      time.drained = Math.max(time.drained, gone);
      if (!workload) continue;
      if (waits(eviction)) {
        const back = start + (workload.ordered ? (queued.get(workload) ?? 0) : 0);
        queued.set(workload, back);
        time.afterUncordon = Math.max(time.afterUncordon, back);
        continue;
      }
      const created = workload.ref.kind === "StatefulSet" ? gone : allowed;
      const ready = Math.max(created, workload.ordered ? (lastReady.get(workload) ?? 0) : 0) + start;
      lastReady.set(workload, ready);
      free[turn % atOnce] = ready;
      time.replaced = Math.max(time.replaced, ready);
      if (lands === "upgraded") time.drained = Math.max(time.drained, ready);
    }
    time.chains.push(chain);
  }
  return time;
}

function waits({ lands }: Eviction): boolean {
  return lands === "same wave";
}

function budgetOf({ budgets, healthy }: Replica): CountedBudget | undefined {
  return healthy ? budgets[0] : undefined;
}

function mayLead(replica: Replica): boolean {
  return budgetOf(replica) !== undefined && !isOperated(replica.pod);
}

/** What makes a pod take turns with others. */
function pacerOf(replica: Replica): CountedBudget | Workload | undefined {
  return budgetOf(replica) ?? (replica.healthy && replica.verdict.unwritten ? replica.workload : undefined);
}

/** How many of those may be down at once. */
function allowanceOf(replica: Replica): number | undefined {
  const pacer = pacerOf(replica);
  if (!pacer) return undefined;
  if (replica.verdict.unwritten === "oneAtATime") return 1;
  return Math.max(1, pacer.ready - ("sums" in pacer ? pacer.sums.needed : 1));
}
