import type { Timings } from "../plan/wave-options.ts";
import { groupBy } from "../text.ts";
import { LONGEST_GAP } from "./report.ts";
import { moments, type Moment, type NodeStory, type Story } from "./story.ts";
import { secondsBetween } from "./time.ts";

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

function isClean({ outcome, failure, times }: NodeStory): boolean {
  return outcome === "done" && !failure && moments.every((moment) => times[moment]);
}

/** For each wave that went through: its time between drain and tasks, and from its end to the next cordon. */
function overheadsOf({ nodes }: Story): number[] {
  const waves = groupBy(nodes, ({ wave }) => wave);
  const at = (wave: number, moment: Moment): string[] =>
    (waves.get(wave) ?? []).flatMap(({ times }) => times[moment] ?? []).sort();
  return [...waves].flatMap(([number, members]) => {
    const [next] = at(number + 1, "cordoned");
    if (!next || !members.every(isClean)) return [];
    const gap = secondsBetween(at(number, "done").at(-1)!, next);
    const unmount = secondsBetween(at(number, "drained").at(-1)!, at(number, "upgrading").at(-1)!);
    return gap > LONGEST_GAP ? [] : [gap + unmount];
  });
}

/** What earlier rolls say of the next one's pace. Undefined where none of them finished a node. */
export function timingsOf(stories: Story[]): Timings | undefined {
  const telling = stories.filter(({ nodes }) => nodes.some(isClean));
  if (telling.length === 0) return undefined;
  const byNode = groupBy(
    telling.flatMap(({ nodes }) => nodes.filter(isClean)),
    ({ name }) => name,
  );
  const tasksOf = ({ times }: NodeStory): number => secondsBetween(times.upgrading!, times.verified!);
  const overheads = telling.flatMap(overheadsOf);
  return {
    rolls: telling.length,
    nodeSeconds: Object.fromEntries([...byNode].map(([name, past]) => [name, median(past.map(tasksOf))])),
    waveSeconds: overheads.length > 0 ? median(overheads) : undefined,
  };
}
