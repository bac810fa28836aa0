import { titleOf, type ObjectRef } from "../kube/objects.ts";
import { groupBy } from "../text.ts";
import type { Dip, Readiness, Span } from "./readiness.ts";
import { moments, type NodeStory, type RollSummary, type Story } from "./story.ts";
import { secondsBetween } from "./time.ts";

/** The phase that follows each moment but the last. */
export const phases = ["drain", "unmount", "upgrade", "verify", "settle"] as const;
export type Phase = (typeof phases)[number];

export interface NodeReport extends NodeStory {
  /** From its cordon to the last moment that it reached. */
  seconds: number;
  /** The seconds of each phase that it completed. */
  phases: Partial<Record<Phase, number>>;
}

export interface WaveReport {
  number: number;
  nodes: string[];
  started_at?: string;
  ended_at?: string;
  /** Up to the next wave's cordon, where that followed at once. */
  seconds?: number;
  predicted_seconds?: number;
}

/** Has the fields of a dip only where one was seen. */
export interface WorkloadReport extends ObjectRef, Partial<Omit<Dip, keyof ObjectRef>> {
  evicted: number;
  /** Whether its ready count was watched all the time that its pods were moved. */
  observed: boolean;
}

/** A Service that was dark, or that the plan said would be. */
export interface DarkReport {
  namespace?: string;
  name: string;
  /** In all. Absent where it was not seen dark, and was not watched all the time. */
  seconds?: number;
  /** Absent where no plan could read the Services. */
  planned?: boolean;
}

export interface RollReport {
  roll: RollSummary & {
    /** The time in which nodes were being worked on: a night between two runs does not count. */
    seconds: number;
    evicted: number;
  };
  predicted: { seconds?: number; downtime?: ObjectRef[] };
  waves: WaveReport[];
  nodes: NodeReport[];
  workloads: WorkloadReport[];
  dark_services: DarkReport[];
  /** When ready counts were watched, and whether that covers all, part or none of the work on nodes. */
  observed: { coverage: "all" | "part" | "none"; spans: Span[]; services: boolean };
  left_out: string[];
}

/** The kinds whose controllers publish a ready count that the observer reads. */
const OBSERVED_KINDS = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"];
/** The observer stores its last look a moment before or after a node is marked done. */
const SLACK_MS = 10_000;
/** A longer wait between two waves is a pause, and not the roll's own work. */
export const LONGEST_GAP = 300;

/** Its moments, as if no time had passed between the run that verified it and the one that took it up. */
function momentsOf({ times }: NodeStory): NodeStory["times"] {
  const { verified, resumed, done } = times;
  if (!verified || !resumed || !done) return times;
  return {
    ...times,
    done: new Date(Date.parse(verified) + Date.parse(done) - Date.parse(resumed)).toISOString(),
  };
}

const timesOf = (node: NodeStory): string[] =>
  moments.flatMap((moment) => momentsOf(node)[moment] ?? []).sort();

function nodeReportOf(node: NodeStory): NodeReport {
  const times = timesOf(node);
  const spent = phases.flatMap((phase, index) => {
    const [from, to] = [momentsOf(node)[moments[index]!], momentsOf(node)[moments[index + 1]!]];
    return from && to ? [[phase, secondsBetween(from, to)] as const] : [];
  });
  const seconds = times[0] ? secondsBetween(times[0], times.at(-1)!) : 0;
  return { ...node, seconds, phases: Object.fromEntries(spent) };
}

function wavesOf({ nodes, predicted }: Story): WaveReport[] {
  const waves = groupBy(nodes, ({ wave }) => wave);
  return [...waves].map(([number, members]) => {
    const times = members.flatMap(timesOf).sort();
    const [started_at, ended_at] = [times[0], times.at(-1)];
    const [next] =
      waves
        .get(number + 1)
        ?.flatMap(timesOf)
        .sort() ?? [];
    const follows = ended_at && next && next > ended_at && secondsBetween(ended_at, next) <= LONGEST_GAP;
    return {
      number,
      nodes: members.map(({ name }) => name),
      started_at,
      ended_at,
      seconds: started_at && ended_at ? secondsBetween(started_at, follows ? next : ended_at) : undefined,
      predicted_seconds: predicted?.waves[number - 1] ?? undefined,
    };
  });
}

/** The stretches of time in which some wave was at work, in order. */
export function stretchesOf(waves: WaveReport[]): Span[] {
  const stretches: Span[] = [];
  const spans = waves.flatMap(({ started_at: from, ended_at: to }) => (from && to ? [{ from, to }] : []));
  for (const span of spans.sort((a, b) => a.from.localeCompare(b.from))) {
    const last = stretches.at(-1);
    if (!last || secondsBetween(last.to, span.from) > LONGEST_GAP) stretches.push(span);
    else if (span.to > last.to) last.to = span.to;
  }
  return stretches;
}

function isCovered(node: NodeStory, spans: Span[]): boolean {
  const times = timesOf(node).map(Date.parse);
  const start = Date.parse(node.times.cordoned ?? "");
  return spans.some(
    ({ from, to }) =>
      Date.parse(from) <= start + (node.evicted > 0 ? 0 : SLACK_MS) &&
      Date.parse(to) + SLACK_MS >= times.at(-1)!,
  );
}

function darkServicesOf(dips: Dip[], predicted: ObjectRef[] | undefined, isAllSeen: boolean): DarkReport[] {
  const [seen, named] = [new Set(dips.map(titleOf)), predicted && new Set(predicted.map(titleOf))];
  const spared = (predicted ?? []).filter((one) => !seen.has(titleOf(one)));
  return [
    ...dips.map((dip) => ({
      namespace: dip.namespace,
      name: dip.name,
      seconds: dip.seconds_below,
      planned: named?.has(titleOf(dip)),
    })),
    ...spared.map(({ namespace, name }) => ({
      namespace,
      name,
      seconds: isAllSeen ? 0 : undefined,
      planned: true,
    })),
  ];
}

export function reportOf(summary: RollSummary, story: Story, readiness?: Readiness): RollReport {
  const {
    spans = [],
    dips: all = [],
    left_out: dipsLeftOut = 0,
    has_services: services = false,
  } = readiness ?? {};
  const dips = all.filter(({ kind }) => kind !== "Service");
  const missed = story.nodes.filter((node) => node.times.cordoned && !isCovered(node, spans));
  const unsure = new Set(missed.flatMap(({ evictions }) => evictions.map(titleOf)));
  const unsureOfAll =
    spans.length === 0 || missed.some((node) => node.evicted > 0 && node.evictions.length === 0);
  const evicted = new Map(story.evictions.map((one) => [titleOf(one), one.pods]));
  const dipped = new Set(dips.map(titleOf));
  const others = story.evictions.filter((one) => !dipped.has(titleOf(one))).map(({ pods, ...ref }) => ref);
  const workloads = [...dips, ...others].map((one) => ({
    ...one,
    evicted: evicted.get(titleOf(one)) ?? 0,
    observed:
      OBSERVED_KINDS.includes(one.kind) &&
      !unsureOfAll &&
      !unsure.has(titleOf(one)) &&
      (dipsLeftOut === 0 || dipped.has(titleOf(one))),
  }));

  const waves = wavesOf(story);
  const ms = stretchesOf(waves).reduce((sum, { from, to }) => sum + Date.parse(to) - Date.parse(from), 0);
  return {
    roll: {
      ...summary,
      seconds: ms / 1000,
      evicted: story.nodes.reduce((sum, node) => sum + node.evicted, 0),
    },
    predicted: { seconds: story.predicted?.seconds, downtime: story.predicted_downtime },
    waves,
    nodes: story.nodes.map(nodeReportOf),
    workloads,
    dark_services: darkServicesOf(
      all.filter(({ kind }) => kind === "Service"),
      story.predicted_dark,
      services && missed.length === 0 && dipsLeftOut === 0,
    ),
    observed: { coverage: spans.length === 0 ? "none" : missed.length > 0 ? "part" : "all", spans, services },
    left_out: [...(story.left_out ?? []), ...(dipsLeftOut > 0 ? [`the ${dipsLeftOut} mildest dips`] : [])],
  };
}
