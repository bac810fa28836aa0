import type { Finding } from "../findings/finding.ts";
import { isControlPlane } from "../kube/node-roles.ts";
import { titleOf, type Node, type ObjectRef } from "../kube/objects.ts";
import { median } from "../numbers.ts";
import { nodeRecordOf } from "../roll/node-record.ts";
import type { RollRecord } from "../roll/roll-record.ts";
import type { NodePhase, OpenState } from "../roll/state.ts";
import { groupBy } from "../text.ts";
import type { Evictions, NodeStory, RollSummary, Story } from "./story.ts";

/** The reverse of `titleOf`. */
function refOf(title: string): ObjectRef {
  const [, kind = "", namespace, name = title] = /^(\S+) (?:([^/]+)\/)?(.+)$/.exec(title) ?? [];
  return { kind, namespace, name };
}

function evictionsOf(counts: Record<string, number>, stops: Record<string, number> = {}): Evictions[] {
  return Object.entries(counts)
    .map(([title, pods]) => ({ ...refOf(title), pods, stop_seconds: stops[title] }))
    .sort((a, b) => b.pods - a.pods);
}

function totalsOf(evictions: Evictions[]): Evictions[] {
  return [...groupBy(evictions, titleOf).values()]
    .map((alike) => ({
      ...alike[0],
      pods: alike.reduce((sum, { pods }) => sum + pods, 0),
      stop_seconds: median(alike.flatMap(({ stop_seconds }) => stop_seconds ?? [])),
    }))
    .sort((a, b) => b.pods - a.pods);
}

type NodeAccount = Omit<NodeStory, "name" | "wave">;

const NOTHING = { times: {}, evicted: 0, evictions: [], surges: [], findings: [] };

function accountOf(roll: RollRecord, node: Node, phase: NodePhase): NodeAccount {
  const record = nodeRecordOf(node);
  const isOwn = record?.roll === roll.id;
  const {
    times = {},
    from,
    to,
    evicted = {},
    stopSeconds,
    surges = [],
    findings = [],
    failure,
  } = (isOwn && record.log) || {};
  const unfinished = failure ? "failed" : isOwn ? "unfinished" : "pending";
  return {
    control_plane: isControlPlane(node) || undefined,
    outcome: phase === "done" ? "done" : unfinished,
    // A second attempt cordons anew, and the first one's later times say nothing of it.
    times: Object.fromEntries(Object.entries(times).filter(([, time]) => time >= (times.cordoned ?? ""))),
    version_before: from,
    version_after: to,
    evicted: Object.values(evicted).reduce((sum, pods) => sum + pods, 0),
    evictions: evictionsOf(evicted, stopSeconds),
    surges: surges.map(refOf),
    findings: findings.map((one) => ({ ...one, object: refOf(one.object) })),
    failure,
  };
}

/** A node loses its log when it is put back untouched or leaves the cluster. Its evictions still happened. */
function joined(past: NodeStory | undefined, now: NodeAccount): NodeAccount {
  if (!past?.times.cordoned) return now;
  if (!now.times.cordoned)
    return past.outcome === "done"
      ? past
      : { ...past, outcome: now.outcome, earlier_evictions: past.evictions };
  const { earlier_evictions } = past;
  if (!earlier_evictions) return now;
  const evictions = totalsOf([...earlier_evictions, ...now.evictions]);
  return {
    ...now,
    evictions,
    earlier_evictions,
    evicted: evictions.reduce((sum, { pods }) => sum + pods, 0),
  };
}

function predictedOf(roll: RollRecord, earlier: Story | undefined): Story["predicted"] {
  const { predicted, estimate = predicted, firstWave = 0 } = roll;
  const before = (earlier?.predicted ?? predicted)?.waves;
  const secondsOf = (index: number): number | null =>
    (index < firstWave ? before?.[index] : estimate?.waves[index - firstWave]) ?? null;
  return predicted && { seconds: predicted.seconds, waves: roll.waves.map((_, index) => secondsOf(index)) };
}

/** Gathers a roll from its nodes' logs. What `earlier` has of a node stands where that log has gone since. */
export function storyOf({ roll, nodes }: OpenState, earlier?: Story): Story {
  const known = new Map(earlier?.nodes.map((node) => [node.name, node]));
  const skipped = new Set([...(roll.skipped ?? []), ...(roll.blocked ?? [])]);
  const waveOf = new Map(roll.waves.flatMap((wave, index) => wave.map((name) => [name, index + 1] as const)));
  // A node that failed before its upgrade is put back, and a later run may leave it out of its waves.
  for (const name of skipped) if (!waveOf.has(name)) waveOf.set(name, known.get(name)?.wave ?? 0);

  const stories = [...waveOf].map(([name, wave]): NodeStory => {
    const [{ node, phase }, past] = [nodes.get(name)!, known.get(name)];
    const now: NodeAccount = node
      ? accountOf(roll, node, phase)
      : { ...NOTHING, outcome: phase === "done" ? phase : "gone" };
    const story = { ...joined(past, now), name, wave };
    return skipped.has(name) && story.outcome !== "done" ? { ...story, outcome: "skipped" } : story;
  });
  return {
    predicted: predictedOf(roll, earlier),
    predicted_downtime: earlier?.predicted_downtime,
    predicted_dark: earlier?.predicted_dark,
    nodes: stories,
    evictions: totalsOf(stories.flatMap(({ evictions }) => evictions)),
  };
}

export interface Planned {
  findings: Finding[];
  dark?: { namespace: string; name: string }[];
}

/** Adds the downtime that a run's plan found to that of earlier runs. */
export function withPlan(story: Story, { findings, dark }: Planned): Story {
  const both = (earlier: ObjectRef[] = [], now: ObjectRef[]): ObjectRef[] =>
    [...new Set([...earlier, ...now].map(titleOf))].map(refOf);
  const down = findings
    .filter(({ code, object }) => code === "Downtime" && object.kind !== "Service")
    .map((one) => one.workload ?? one.object);
  const services = dark?.map(({ namespace, name }) => ({ kind: "Service", namespace, name }));
  return {
    ...story,
    predicted_downtime: both(story.predicted_downtime, down),
    predicted_dark: services ? both(story.predicted_dark, services) : story.predicted_dark,
  };
}

export function summaryOf(
  { roll, status }: Pick<OpenState, "roll" | "status">,
  nodes: NodeStory[] = [],
): RollSummary {
  const stop = status === "failed" || status === "paused" ? roll.stop : undefined;
  return {
    id: roll.id,
    name: roll.name,
    state: status!,
    tags: roll.tags,
    target: roll.target,
    runner: roll.runner,
    started_at: roll.startedAt,
    ended_at: roll.endedAt,
    stopped: stop?.msg.slice(0, 1000),
    etcd_snapshot: roll.etcdSnapshot,
    nodes_total: nodes.length || roll.waves.flat().length,
    nodes_done: nodes.filter(({ outcome }) => outcome === "done").length,
  };
}
