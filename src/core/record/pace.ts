import { titleOf } from "../kube/objects.ts";
import { median } from "../numbers.ts";
import type { Timings } from "../plan/wave-options.ts";
import { groupBy } from "../text.ts";
import { LONGEST_GAP } from "./report.ts";
import { moments, type Moment, type NodeStory, type RollSummary, type Story } from "./story.ts";
import { secondsBetween } from "./time.ts";

function isClean({ outcome, failure, times }: NodeStory): boolean {
  return outcome === "done" && !failure && !times.resumed && moments.every((moment) => times[moment]);
}

/**
 * What every wave of a roll cost, whatever pods it moved. A phase that may also wait for pods counts as in
 * the wave that was quickest at it, since the forecast adds those waits itself. So does the gap between two
 * waves, in which an operator may have run the playbook again.
 */
function fixedCostsOf({ nodes }: Story): { steps: number; settle: number } | undefined {
  const waves = groupBy(nodes, ({ wave }) => wave);
  const at = (wave: number, moment: Moment): string[] =>
    (waves.get(wave) ?? []).flatMap(({ times }) => times[moment] ?? []).sort();
  const clean = [...waves].filter(([, members]) => members.every(isClean)).map(([wave]) => wave);
  const least = (from: Moment, to: Moment): number =>
    Math.min(...clean.map((wave) => secondsBetween(at(wave, from).at(-1)!, at(wave, to).at(-1)!)));
  const gaps = clean.flatMap((wave) => {
    const [next] = at(wave + 1, "cordoned");
    return next ? secondsBetween(at(wave, "done").at(-1)!, next) : [];
  });
  const gap = Math.min(...gaps);
  if (gap > LONGEST_GAP) return undefined;
  return { steps: gap + least("drained", "upgrading"), settle: least("verified", "done") };
}

/** A roll's story, with when it began and ended. */
type PastRoll = Story & Partial<Pick<RollSummary, "started_at" | "ended_at">>;

/** The time before a roll's first wave and after its last. A wait for a window or a rerun does not count. */
function edgesOf({ nodes, started_at, ended_at }: PastRoll): number | undefined {
  if (!started_at || !ended_at || !nodes.every(isClean)) return undefined;
  const all = nodes.flatMap(({ times }) => [times.cordoned!, times.done!]).sort();
  const edges = [secondsBetween(started_at, all[0]!), secondsBetween(all.at(-1)!, ended_at)];
  return edges.every((seconds) => seconds <= LONGEST_GAP) ? edges[0]! + edges[1]! : undefined;
}

/** What earlier rolls, newest first, say of the next one's pace. Undefined where none of them finished a node. */
export function timingsOf(stories: PastRoll[]): Timings | undefined {
  const telling = stories.filter(({ nodes }) => nodes.some(isClean));
  if (telling.length === 0) return undefined;
  const byNode = groupBy(
    telling.flatMap(({ nodes }) => nodes.filter(isClean)),
    ({ name }) => name,
  );
  const tasksOf = ({ times }: NodeStory): number => secondsBetween(times.upgrading!, times.verified!);
  const costs = telling.flatMap((story) => fixedCostsOf(story) ?? []);
  const stops = telling
    .toReversed()
    .flatMap(({ evictions }) => evictions)
    .flatMap((one) => (one.stop_seconds === undefined ? [] : [[titleOf(one), one.stop_seconds] as const]));
  return {
    rolls: telling.length,
    nodeSeconds: Object.fromEntries([...byNode].map(([name, past]) => [name, median(past.map(tasksOf))!])),
    waveSeconds: median(costs.map(({ steps }) => steps)),
    settleSeconds: median(costs.map(({ settle }) => settle)),
    runSeconds: median(telling.flatMap((roll) => edgesOf(roll) ?? [])),
    stopSeconds: Object.fromEntries(stops),
  };
}
