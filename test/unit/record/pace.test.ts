import { expect, test } from "vitest";
import { timingsOf } from "../../../src/core/record/pace.ts";
import { moments, type NodeStory, type Story } from "../../../src/core/record/story.ts";

/** A node of its own wave, which reached each moment at these seconds. */
function nodeStory(wave: number, seconds: number[], outcome: NodeStory["outcome"] = "done"): NodeStory {
  const times = Object.fromEntries(
    seconds.map((at, index) => [moments[index], new Date(1000 * at).toISOString()]),
  );
  return { name: `n${wave}`, wave, outcome, times, evicted: 0, evictions: [], surges: [], findings: [] };
}

const storyOf = (nodes: NodeStory[], stop_seconds?: number): Story => ({
  nodes,
  evictions: [{ kind: "Deployment", namespace: "shop", name: "web", pods: 1, stop_seconds }],
});

test("timings hold each node's tasks, the newest stop times, and a wave's costs without its waits for pods", () => {
  const nodes = [nodeStory(1, [0, 10, 11, 100, 111, 150]), nodeStory(2, [152, 160, 200, 240, 250, 253])];
  expect(timingsOf([storyOf(nodes), storyOf(nodes, 7), storyOf(nodes, 30)])).toEqual({
    rolls: 3,
    nodeSeconds: { n1: 100, n2: 50 },
    waveSeconds: 2 + 1,
    settleSeconds: 3,
    stopSeconds: { "Deployment shop/web": 7 },
  });
});

test("a night between two waves, and a node that failed, say nothing of the pace", () => {
  const later = [0, 1, 2, 3, 4, 5].map((seconds) => 86_400 + seconds);
  expect(
    timingsOf([storyOf([nodeStory(1, [0, 1, 2, 3, 4, 5]), nodeStory(2, later)])])?.waveSeconds,
  ).toBeUndefined();
  expect(timingsOf([storyOf([nodeStory(1, [0, 1, 2, 3, 4, 5], "failed")])])).toBeUndefined();
});

test("the time before the first wave and after the last counts, unless the roll waited for hours", () => {
  const story = storyOf([nodeStory(1, [10, 11, 12, 13, 14, 15])]);
  const endingAt = (seconds: number) =>
    timingsOf([
      { ...story, started_at: new Date(0).toISOString(), ended_at: new Date(1000 * seconds).toISOString() },
    ]);
  expect([endingAt(18)?.runSeconds, endingAt(86_400)?.runSeconds]).toEqual([13, undefined]);
});

test("the time between a failed run and its rerun is no cost of a wave", () => {
  const from = (start: number) => [0, 1, 2, 3, 4, 5].map((seconds) => start + seconds);
  const nodes = [nodeStory(1, from(0)), nodeStory(2, from(25)), nodeStory(3, from(31))];
  expect(timingsOf([storyOf(nodes)])?.waveSeconds).toBe(1 + 1);
});
