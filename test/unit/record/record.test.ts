import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { timingsOf } from "../../../src/core/record/pace.ts";
import { ReadinessLog } from "../../../src/core/record/readiness.ts";
import type { Story } from "../../../src/core/record/story.ts";
import { duration } from "../../../src/core/record/time.ts";
import { caveatsOf, darkRowOf, lowestOf } from "../../../src/core/record/words.ts";
import { packReadiness, packStory, readinessIn, storyIn } from "../../../src/steps/record/packing.ts";
import {
  at,
  deployment,
  exampleRoll,
  loggedNode,
  reportOn,
  rollOf,
  START,
  storyFor,
  timesFrom,
} from "./example.ts";

test.each([
  [0.44, "0.4 s"],
  [42.4, "42 s"],
  [59.6, "1 min"],
  [185, "3 min 5 s"],
  [3599.7, "1 h"],
  [7800, "2 h 10 min"],
])("%d seconds are %s", (seconds, text) => expect(duration(seconds)).toBe(text));

describe("ready counts", () => {
  /** Each look is "ready/desired", a second after the one before; "off" and "on" are the watch's. */
  function dipsOf(looks: string, log = new ReadinessLog()) {
    log.resume(START);
    const words = looks.split(" ");
    for (const [second, word] of words.entries()) {
      const now = START + second * 1000;
      const [ready, desired] = word.split("/").map(Number);
      if (word === "off") log.suspend(now);
      else if (word === "on") log.resume(now);
      else if (word === "deleted") log.forgetUnless(() => false, now);
      else log.note("uid", deployment("web", ready!, desired), now);
    }
    return log.at(START + words.length * 1000);
  }

  test.each([
    ["one pod at a time", "3/3 2/3 3/3 2/3 2/3 3/3", [3, 2, 3, 3]],
    ["a deeper dip", "3/3 2/3 1/3 2/3 3/3", [3, 1, 1, 3]],
    ["a dip that has not ended", "1/1 0/1 0/1", [1, 0, 2, 2]],
    ["a workload that was short already", "2/3 2/3 1/3 2/3 2/3", [2, 1, 1, 1]],
    ["a watch that was down", "3/3 2/3 off 2/3 on 3/3", [3, 2, 2, 2]],
    ["a workload that is deleted", "3/3 0/3 deleted on on", [3, 0, 1, 1]],
    ["scaling down", "3/3 3/1 1/1", undefined],
    ["scaling up", "0/3 1/3 3/3 3/5 5/5", undefined],
  ])("%s", (_, looks, expected) => {
    const [dip] = dipsOf(looks).dips;
    expect(dip && [dip.ready_before, dip.lowest_ready, dip.seconds_at_lowest, dip.seconds_below]).toEqual(
      expected,
    );
  });

  test("a watch that is renewed at once leaves no gap, and a longer outage does", () => {
    expect(dipsOf("3/3 2/3 off on 3/3")).toMatchObject({ spans: [{}], dips: [{ seconds_below: 3 }] });
    expect(dipsOf("3/3 off off on").spans).toHaveLength(2);
  });

  test("add up over the runs of a roll", () => {
    const { dips, spans } = dipsOf("3/3 2/3 3/3", new ReadinessLog(dipsOf("3/3 2/3 2/3 3/3")));
    expect(dips).toMatchObject([{ lowest_ready: 2, seconds_at_lowest: 3 }]);
    expect(spans).toHaveLength(2);
  });
});

describe("a report", () => {
  const evicted = { "Deployment shop/web": 2, "Cluster db/pg": 1 };
  const nodes = [
    loggedNode("a", { times: timesFrom(0, 10, 1, 60, 20, 9), evicted }),
    loggedNode("b", { times: timesFrom(86_400, 10, 1, 30, 20, 9), evicted: { "Deployment shop/api": 1 } }),
  ];
  const roll = rollOf([["a"], ["b"]]);
  const lowests = (spans: object[]) => {
    const report = reportOn({ roll, nodes, readiness: { spans, dips: [] } });
    return [...report.workloads.map((one) => `${one.name}: ${lowestOf(one)}`), ...caveatsOf(report)];
  };

  test("has each phase's seconds, and leaves the night between two runs out of the roll's", () => {
    const report = reportOn({ roll, nodes });
    expect(report.nodes[0]).toMatchObject({ seconds: 100, evicted: 3, phases: { drain: 10, upgrade: 60 } });
    expect(report.roll).toMatchObject({ seconds: 170, evicted: 4, nodes_done: 2 });
  });

  test("calls a workload unharmed only where that was seen", () => {
    expect(lowests([{ from: at(0), to: at(100) }])).toEqual([
      "web: never fewer than before",
      "pg: not observed",
      "api: not observed",
      "ready counts were observed during only a part of this roll",
      "Services were not observed during this roll",
    ]);
    expect(lowests([{ from: at(1), to: at(90_000) }])[0]).toBe("web: not observed");
    expect(lowests([]).at(-1)).toBe("ready counts were not observed during this roll");
  });

  test("tells the next forecast how long a workload's pods took to stop", () => {
    const stopping = [2, 30, 40].map((seconds, index) =>
      loggedNode(`n${index}`, {
        times: timesFrom(0, 1, 1, 1, 1, 1),
        evicted,
        stopSeconds: { "Deployment shop/web": seconds },
      }),
    );
    const story = storyFor(rollOf([["n0", "n1", "n2"]]), stopping);
    expect(timingsOf([story])!.stopSeconds).toEqual({ "Deployment shop/web": 30 });
  });

  test("keeps what it knew of a node that has since left the cluster", () => {
    const earlier = storyFor(roll, nodes);
    expect(storyFor(roll, nodes.slice(1), earlier)).toEqual(earlier);
    expect(storyFor(roll, nodes.slice(1)).nodes[0]).toMatchObject({ name: "a", outcome: "gone" });
  });

  test("counts the evictions of an attempt after which the node was put back, once", () => {
    const attempt = (start: number) => [loggedNode("a", { times: timesFrom(start, 5), evicted })];
    const stages = [attempt(0), attempt(0), [loggedNode("a")], [loggedNode("a")], attempt(60), attempt(60)];
    let story: Story | undefined;
    const counts = stages.map((stage) => (story = storyFor(roll, stage, story)).nodes[0]!.evicted);
    expect(counts).toEqual([3, 3, 3, 3, 6, 6]);
  });

  test("times a second attempt from its own cordon", () => {
    const times = { ...timesFrom(0, 5, 1), cordoned: at(86_400), upgrading: at(86_402) };
    expect(reportOn({ roll, nodes: [loggedNode("a", { times })] }).nodes[0]!.seconds).toBe(2);
  });

  test("tells failed, skipped and pending nodes apart, and ignores another roll's log", () => {
    const failure = { task: "Patch", error: "no space" };
    const stuck = (name: string) => loggedNode(name, { times: timesFrom(0, 5, 1), failure });
    const report = reportOn({
      roll: rollOf([["a", "b"], ["c"]], {
        state: "running",
        skipped: ["b"],
        stop: { cause: "failed", at: at(9), msg: "a failed" },
      }),
      nodes: [
        stuck("a"),
        stuck("b"),
        loggedNode("c", { times: timesFrom(0, 1, 1, 1, 1, 1), evicted }, "earlier"),
      ],
    });
    expect(report.nodes.map(({ outcome }) => outcome)).toEqual(["failed", "skipped", "pending"]);
    expect(report.roll).toMatchObject({ state: "failed", evicted: 0 });
  });
});

describe("at 5,000 nodes, a roll fits in a ConfigMap", () => {
  const noise = (seed: unknown, length: number) =>
    createHash("shake256", { outputLength: length / 2 })
      .update(String(seed))
      .digest("hex");
  const stored = (binaryData: Record<string, string>): any => {
    const bytes = Object.values(binaryData).reduce(
      (sum, text) => sum + Buffer.from(text, "base64").length,
      0,
    );
    expect(bytes).toBeLessThan(2 ** 20 - 8192);
    return { metadata: { name: "slipway-history-1" }, binaryData };
  };

  test("whole, where each node has few workloads", () => {
    const { roll, nodes, readiness } = exampleRoll(5000, 50, (index) => `gke-prod-pool-${noise(index, 12)}`);
    const story = storyFor(roll, nodes);
    const map = stored({ story: packStory(story), readiness: packReadiness(readiness) });
    expect(storyIn(map)).toEqual(story);
    expect(readinessIn(map)).toEqual(readiness);
  });

  test("with 150,000 evictions and findings everywhere, it keeps every node and says what it left out", () => {
    const titles = Array.from({ length: 30_000 }, (_, index) => `Deployment team/${noise(index, 30)}`);
    const nodes = Array.from({ length: 5000 }, (_, index) =>
      loggedNode(noise(`node ${index}`, 60), {
        times: timesFrom(
          index * 7.013,
          ...[1, 2, 3, 4, 5].map((n) => parseInt(noise(index * 5 + n, 4), 16) / 1000),
        ),
        evicted: Object.fromEntries(
          Array.from({ length: 30 }, (_, n) => [titles[(index * 31 + n * 997) % 30_000], 1]),
        ),
        findings: [{ code: "LocalData", severity: "warning", object: "Pod a/b", message: noise(index, 200) }],
      }),
    );
    const dips = titles.map((title, index) => ({
      ...deployment(title.slice(16), 0),
      ready_before: 3,
      lowest_ready: 2,
      seconds_below: index / 7,
      seconds_at_lowest: index / 11,
    }));
    const story = storyFor(rollOf(nodes.map(({ metadata }) => [metadata.name])), nodes);
    const map = stored({ story: packStory(story), readiness: packReadiness({ spans: [], dips }) });

    expect(storyIn(map)!.nodes.map(({ name, times, evicted }) => [name, times, evicted])).toEqual(
      story.nodes.map(({ name, times }) => [name, times, 30]),
    );
    expect(storyIn(map)!.left_out).toContain("which workloads each node's evicted pods belong to");
    expect(readinessIn(map)!.dips.length + readinessIn(map)!.left_out!).toBe(30_000);
  }, 60_000);
});

test("the record sets the Services that were dark beside those that the plan named", () => {
  const example = exampleRoll(3, 1);
  const dip = {
    kind: "Service",
    namespace: "shop",
    ready_before: 1,
    lowest_ready: 0,
    seconds_below: 7,
    seconds_at_lowest: 7,
  };
  const readiness = { ...example.readiness, dips: ["db", "surprise"].map((name) => ({ ...dip, name })) };
  const dark = ["db", "spared"].map((name) => ({ namespace: "shop", name }));

  const report = reportOn({ ...example, readiness, dark });
  expect(report.dark_services.map(darkRowOf)).toEqual([
    ["shop/db", "yes", "7 s"],
    ["shop/surprise", "no", "7 s"],
    ["shop/spared", "yes", "never"],
  ]);
  expect(report.workloads.map(({ kind }) => kind)).not.toContain("Service");

  const blind = reportOn({ ...example, readiness: { ...example.readiness, has_services: undefined }, dark });
  expect(blind.dark_services.map(darkRowOf)[0]).toEqual(["shop/db", "yes", "not observed"]);
  expect(caveatsOf(blind)).toEqual(["Services were not observed during this roll"]);
});
