import { titleOf } from "../kube/objects.ts";
import { median } from "../numbers.ts";
import type { Timings } from "../plan/wave-options.ts";
import { groupBy } from "../text.ts";
import { LONGEST_GAP } from "./report.ts";
import { moments, type Moment, type NodeStory, type Story } from "./story.ts";
import { secondsBetween } from "./time.ts";

function isClean({ outcome, failure, times }: NodeStory): boolean {
  return outcome === "done" && !failure && moments.every((moment) => times[moment]);
}

/**
 * What every wave of a roll cost, whatever pods it moved. A phase that may also wait for pods counts as in
 * the wave that was quickest at it, since the forecast adds those waits itself.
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
  const gap = median(gaps.filter((seconds) => seconds <= LONGEST_GAP));
  if (gap === undefined) return undefined;
  return { steps: gap + least("drained", "upgrading"), settle: least("verified", "done") };
}

/** What earlier rolls, newest first, say of the next one's pace. Undefined where none of them finished a node. */
export function timingsOf(stories: Story[]): Timings | undefined {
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
    stopSeconds: Object.fromEntries(stops),
  };
}
