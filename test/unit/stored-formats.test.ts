import { describe, expect, test } from "vitest";
import { cordonPatch, isOurCordon } from "../../src/core/kube/cordon.ts";
import { readRecord } from "../../src/core/kube/records.ts";
import { nodeRecordOf } from "../../src/core/roll/node-record.ts";
import { rollRecordOf } from "../../src/core/roll/roll-record.ts";
import { surgeOf } from "../../src/core/drain/surge.ts";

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

test.each([
  ['{"version":2}', "written by a newer slipway"],
  ['{"version":1,"roll":"a","phase":"odd"}', "is damaged"],
  ["{", "is damaged"],
])("the record %s is refused, not guessed at", (text, words) => {
  expect(() => nodeRecordOf(annotated({ "slipway.k8s/upgrade": text }))).toThrow(words);
});
