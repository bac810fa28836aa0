import type { Readiness } from "./readiness.ts";
import type { NodeStory, Story } from "./story.ts";

const MOST_WORKLOADS = 2000;
const MOST_TROUBLED_NODES = 200;

const half = <T>(items: T[]): T[] => items.slice(0, Math.floor(items.length / 2));

/** The mildest dips go first. Spans go only when no dip is left: their time then reads as not observed. */
export function shorterReadiness({ spans, dips, left_out = 0, ...rest }: Readiness): Readiness {
  const kept = half(dips);
  return {
    ...rest,
    spans: dips.length > 0 ? spans : half(spans),
    dips: kept,
    left_out: left_out + dips.length - kept.length,
  };
}

const eachNode = (story: Story, change: (node: NodeStory) => Partial<NodeStory>): Partial<Story> => ({
  nodes: story.nodes.map((node) => ({ ...node, ...change(node) })),
});

/** What a record gives up to fit, in order: the least useful first. */
const cuts: [what: string, cut: (story: Story) => Partial<Story> | false][] = [
  [
    "which workloads each node's evicted pods belong to",
    (story) =>
      story.nodes.some(({ evictions }) => evictions.length > 0) &&
      eachNode(story, () => ({ evictions: [], earlier_evictions: undefined })),
  ],
  [
    `the findings and surges of all but ${MOST_TROUBLED_NODES} nodes`,
    (story) => {
      const troubled = story.nodes.filter(({ findings, surges }) => findings.length + surges.length > 0);
      troubled.sort((a, b) => Number(a.outcome === "done") - Number(b.outcome === "done"));
      const rest = new Set(troubled.slice(MOST_TROUBLED_NODES));
      return rest.size > 0 && eachNode(story, (node) => (rest.has(node) ? { findings: [], surges: [] } : {}));
    },
  ],
  [
    "the workloads with the fewest evictions",
    ({ evictions }) => evictions.length > MOST_WORKLOADS && { evictions: half(evictions) },
  ],
  ["the last nodes", ({ nodes }) => nodes.length > 0 && { nodes: half(nodes) }],
];

/** The story less one more thing, which it names in `left_out`. */
export function shorterStory(story: Story): Story {
  for (const [what, cut] of cuts) {
    const change = cut(story);
    if (change) return { ...story, ...change, left_out: [...new Set([...(story.left_out ?? []), what])] };
  }
  return { nodes: [], evictions: [], left_out: ["everything but the summary"] };
}
