import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { cordonPatch, isOurCordon } from "../../src/core/kube/cordon.ts";
import { readRecord } from "../../src/core/kube/records.ts";
import { waitOf, waitPatch } from "../../src/core/roll/lock.ts";
import { nodeRecordOf } from "../../src/core/roll/node-record.ts";
import { rollRecordOf } from "../../src/core/roll/roll-record.ts";
import { surgeOf } from "../../src/core/drain/surge.ts";
import { reportOf } from "../../src/core/record/report.ts";
import { readinessIn, storyIn, summaryIn } from "../../src/steps/record/packing.ts";

// These texts are in people's clusters. Add those of a new format; never edit them.
const annotated = (annotations: object, rest = {}): any => ({
  metadata: { name: "n", annotations, ...rest },
});

describe("format 1 opens whole", () => {
  test("a cordon", () => {
    const managedFields = [{ manager: "slipway", fieldsV1: { "f:spec": { "f:unschedulable": {} } } }];
    const text = '{"version":1,"at":"2026-01-02T03:04:05.000Z"}';
    const node = annotated({ "slipway.k8s/cordon": text }, { managedFields });
    const { at } = readRecord<{ at: string }>(text, "the cordon", (record) => Boolean(record.at))!;
    // Whoever changes what a cordon stores must add its new format here.
    expect(cordonPatch(annotated({}), Date.parse(at))).toMatchObject({
      metadata: { annotations: node.metadata.annotations },
    });
    expect(isOurCordon({ ...node, spec: { unschedulable: true } })).toBe(true);
  });

  test("a node's progress", () => {
    const text =
      '{"version":1,"roll":"0a1b2c3d","phase":"upgrading","ownsCordon":true,"restore":{"karpenter.sh/do-not-disrupt":null},"baseline":{"workloads":[{"apiVersion":"apps/v1","kind":"Deployment","namespace":"shop","name":"web","desired":3,"ready":2}],"nodePods":[]}}';
    expect(nodeRecordOf(annotated({ "slipway.k8s/upgrade": text }))).toMatchObject({
      roll: "0a1b2c3d",
      phase: "upgrading",
      ownsCordon: true,
      restore: { "karpenter.sh/do-not-disrupt": null },
      baseline: { workloads: [{ name: "web", desired: 3, ready: 2 }] },
    });
  });

  test("a surge, which counts only beside its label", () => {
    const annotations = {
      "slipway.k8s/surge": '{"version":1,"node":"n1","from":1,"to":2,"expires":"2026-01-02T03:04:05.000Z"}',
    };
    expect(surgeOf(annotated(annotations, { labels: { "slipway.k8s/surge": "true" } }))).toMatchObject({
      node: "n1",
      from: 1,
      to: 2,
    });
    expect(surgeOf(annotated(annotations))).toBeUndefined();
  });

  test("a roll in the history", () => {
    const summary =
      '{"version":1,"id":"0a1b2c3d","name":"january","state":"finished","target":"1.34","runner":"ops@bastion (run 1f2e3d4c)","started_at":"2026-01-02T03:04:00.000Z","ended_at":"2026-01-02T03:06:00.000Z","nodes_total":1,"nodes_done":1}';
    const story =
      '{"version":1,"predicted":{"seconds":90,"waves":[90]},"predicted_downtime":[],"nodes":[{"name":"a","wave":1,"outcome":"done","times":{"cordoned":"2026-01-02T03:04:05.000Z","drained":"2026-01-02T03:04:25.000Z","upgrading":"2026-01-02T03:04:26.000Z","upgraded":"2026-01-02T03:05:26.000Z","verified":"2026-01-02T03:05:36.000Z","done":"2026-01-02T03:05:45.000Z"},"version_before":"v1.33.4","version_after":"v1.34.3","evicted":2,"evictions":[{"kind":"Deployment","namespace":"shop","name":"web","pods":2,"stop_seconds":1.5}],"surges":[{"kind":"Deployment","namespace":"shop","name":"web"}],"findings":[{"code":"LocalData","severity":"warning","object":{"kind":"Pod","namespace":"shop","name":"web-1"},"message":"its emptyDir data is discarded"}]}],"evictions":[{"kind":"Deployment","namespace":"shop","name":"web","pods":2,"stop_seconds":1.5}]}';
    const readiness =
      '{"version":1,"spans":[{"from":"2026-01-02T03:04:01.000Z","to":"2026-01-02T03:05:59.000Z"}],"dips":[{"kind":"Deployment","namespace":"shop","name":"web","ready_before":3,"lowest_ready":2,"seconds_at_lowest":12.5,"seconds_below":12.5}]}';
    const packed = (text: string) => gzipSync(text).toString("base64");
    const binaryData = { story: packed(story), readiness: packed(readiness) };
    const map = { ...annotated({}), data: { summary }, binaryData };

    expect(reportOf(summaryIn(map), storyIn(map)!, readinessIn(map))).toMatchObject({
      roll: { name: "january", state: "finished", seconds: 100, evicted: 2 },
      predicted: { seconds: 90, downtime: [] },
      nodes: [
        {
          ...JSON.parse(story).nodes[0],
          phases: { drain: 20, unmount: 1, upgrade: 60, verify: 10, settle: 9 },
        },
      ],
      workloads: [{ name: "web", evicted: 2, lowest_ready: 2, seconds_at_lowest: 12.5, observed: true }],
    });
  });

  test("a run's wait", () => {
    const text =
      '{"version":1,"headline":"draining n1","since":"2026-01-02T03:04:05.000Z","waiting":[{"name":"shop/web-1","reason":"its budget"}]}';
    const { version, ...wait } = JSON.parse(text);
    expect(waitOf(annotated({ "slipway.k8s/waiting": text }))).toMatchObject(wait);
    expect(waitPatch(wait).metadata).toEqual({ annotations: { "slipway.k8s/waiting": text } });
  });

  test("a roll", () => {
    const roll =
      '{"version":1,"id":"0a1b2c3d","state":"running","target":"1.34","startedAt":"2026-01-02T03:04:05.000Z","brokenVolumes":["u"],"unreadyNodes":[],"waves":[["a"],["b","c"]],"maxUnavailable":2}';
    expect(rollRecordOf({ ...annotated({}), data: { roll } })).toMatchObject({
      id: "0a1b2c3d",
      state: "running",
      target: "1.34",
      waves: [["a"], ["b", "c"]],
      brokenVolumes: ["u"],
      maxUnavailable: 2,
    });
  });
});

test("a node's record from a newer release is refused, not guessed at", () => {
  expect(() => nodeRecordOf(annotated({ "slipway.k8s/upgrade": '{"version":2}' }))).toThrow(
    "written by a newer slipway",
  );
});
