import { phases, stretchesOf, type NodeReport, type Phase, type RollReport } from "../core/record/report.ts";
import { moments } from "../core/record/story.ts";
import { duration, minuteOf } from "../core/record/time.ts";
import { groupBy } from "../core/text.ts";
import { markup, type Html } from "./html.ts";

export const phaseNames: Record<Phase, string> = {
  drain: "Drain",
  unmount: "Volumes leave",
  upgrade: "Your tasks",
  verify: "Node returns",
  settle: "Workloads return",
};

/** With more nodes than this, a node is a thin line without its name. */
const MOST_NAMED = 60;
const MOST_TICKS = 7;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 43_200, 86_400];

/** The time between two runs is cut out, so that each night gets its share of the width. */
interface Axis {
  seconds: number;
  /** How far across, in percent. */
  at(time: string): number;
  starts: string[];
}

function axisOf({ waves, roll }: RollReport): Axis {
  const stretches = stretchesOf(waves);
  const bounds = stretches.map(({ from, to }) => [Date.parse(from), Date.parse(to)] as const);
  const seconds = Math.max(roll.seconds, 0.001);
  const worked = (ms: number): number =>
    bounds.reduce((sum, [from, to]) => sum + Math.max(0, Math.min(ms, to) - from), 0) / 1000;
  return {
    seconds,
    at: (time) => (100 * worked(Date.parse(time))) / seconds,
    starts: stretches.map(({ from }) => from),
  };
}

const percent = (value: number): string => `${value.toFixed(2)}%`;

function barsOf(node: NodeReport, axis: Axis): Html[] {
  const reached = moments.flatMap((moment, index) => {
    const time = node.times[moment];
    return time ? [{ left: axis.at(time), phase: phases[index] }] : [];
  });
  return reached.flatMap(({ left, phase }, index) => {
    const next = reached[index + 1];
    if (!next)
      return node.outcome === "done" ? [] : markup`<i class="stop" style="left:${percent(left)}"></i>`;
    const width = percent(Math.max(0, next.left - left));
    return markup`<i class="${phase}" style="left:${percent(left)};width:${width}"></i>`;
  });
}

function laneOf(node: NodeReport, axis: Axis, isNamed: boolean): Html {
  const isDone = node.outcome === "done";
  const words = isDone ? duration(node.seconds) : node.outcome;
  const track = markup`<span class="track">${barsOf(node, axis)}</span>`;
  return isNamed
    ? markup`<div class="lane${!isDone && " error"}"><span>${node.name}</span>${track}<small>${words}</small></div>`
    : markup`<div class="lane thin" title="${node.name}: ${words}"><span></span>${track}</div>`;
}

function rulerOf({ seconds, at, starts }: Axis): Html {
  const step = TICK_SECONDS.find((one) => seconds / one <= MOST_TICKS) ?? seconds / MOST_TICKS;
  const ticks = Array.from({ length: Math.floor(seconds / step) + 1 }, (_, index) => {
    const left = percent((100 * index * step) / seconds);
    return markup`<span class="tick" style="left:${left}"><small>${duration(index * step)}</small></span>`;
  });
  const breaks = starts
    .slice(1)
    .map((time) => markup`<span class="break" style="left:${percent(at(time))}"></span>`);
  return markup`<div class="ruler">${ticks}${breaks}</div>`;
}

/** One lane a node that the roll came to, grouped by wave. */
export function timelineOf(report: RollReport): Html {
  const begun = report.nodes.filter(({ times }) => times.cordoned);
  if (begun.length === 0) return markup`<p>The roll has not cordoned any node.</p>`;
  const axis = axisOf(report);
  const isNamed = (node: NodeReport): boolean => begun.length <= MOST_NAMED || node.outcome !== "done";
  const waves = [...groupBy(begun, ({ wave }) => wave)].map(([number, nodes]) => {
    const lanes = nodes.map((node) => laneOf(node, axis, isNamed(node)));
    return markup`<div class="wave"><small>Wave ${number || "–"}</small><div>${lanes}</div></div>\n`;
  });
  const letters = Math.max(0, ...begun.filter(isNamed).map(({ name }) => name.length));
  const legend = phases.map((phase) => markup`<span><i class="${phase}"></i>${phaseNames[phase]}</span>`);
  const later = axis.starts.slice(1).map(minuteOf).join(", ");
  return markup`<p class="legend">${legend}</p>
<div class="wide"><div class="timeline" style="--letters:${letters}">${rulerOf(axis)}${waves}</div></div>
${later && markup`<p><small>A dashed line is a pause, which is cut out. The roll went on at ${later}.</small></p>`}`;
}
