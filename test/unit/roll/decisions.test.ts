import { expect, test } from "vitest";
import type { Blocked } from "../../../src/core/errors.ts";
import { firstControlPlane } from "../../../src/core/roll/agenda.ts";
import { proofFrom } from "../../../src/core/roll/canary.ts";
import { rollToJoin, type Intent } from "../../../src/core/roll/identity.ts";
import { brokenByRoll, nodesOut, refusalOf } from "../../../src/core/roll/outage.ts";
import type { RollRecord } from "../../../src/core/roll/roll-record.ts";
import { stateUnder } from "../../../src/core/roll/state.ts";

const DAY = 86_400_000;
const roll = (fields: Partial<RollRecord> = {}): RollRecord => ({
  id: "r",
  state: "running",
  startedAt: new Date(0).toISOString(),
  waves: [["a"], ["b"], ["c"]],
  maxUnavailable: 1,
  brokenVolumes: [],
  unreadyNodes: [],
  cordonedNodes: [],
  tasks: ["up.yml"],
  ...fields,
});

test.each<[string, Partial<RollRecord>, Partial<Intent>, number, string]>([
  ["the same files", {}, {}, 6, "joins"],
  ["another file", {}, { tasks: ["other.yml"] }, 0, "has the task file up.yml"],
  ["some of its files", { tasks: ["up.yml", "b.yml"] }, {}, 0, "joins"],
  ["another target", { target: "v1.34" }, { target: "1.35" }, 0, "has the target v1.34"],
  ["the same target, spelt without v", { target: "v1.34" }, { target: "1.34" }, 0, "joins"],
  ["a week's rest", {}, {}, 8, "idle for over a week"],
  ["a record of the first release", { tasks: undefined }, { tasks: ["other.yml"] }, 80, "joins"],
  ["its name, with another file, much later", { name: "x" }, { name: "x", tasks: ["b.yml"] }, 80, "joins"],
  ["another name", { name: "x" }, { name: "y" }, 0, "has the name x"],
  ["a name that it lacks", {}, { name: "y" }, 0, "has no name"],
  ["its name, once finished", { name: "x", state: "finished" }, { name: "x" }, 0, "joins"],
  ["another name, once finished", { name: "x", state: "finished" }, { name: "y" }, 0, "starts anew"],
  ["no name, once finished", { state: "finished" }, {}, 0, "starts anew"],
])("a run that meets a roll with %s", (_, stored, intent, days, words) => {
  const verdict = () => {
    try {
      const joined = rollToJoin(
        roll(stored),
        { tasks: ["up.yml"], ...intent },
        { namespace: "n", now: days * DAY },
      );
      return joined ? "joins" : "starts anew";
    } catch (error) {
      return (error as Blocked).findings[0]!.message;
    }
  };
  expect(verdict()).toContain(words);
});

/** "a cordoned down upgrading control": its name, and then what holds of it. */
function node(words: string, times = {}): any {
  const [name, ...traits] = words.split(" ");
  const phase = traits.find((word) => ["upgrading", "verified", "done"].includes(word));
  const record = { version: 1, roll: "r", phase, wasDown: traits.includes("was-down"), log: { times } };
  return {
    metadata: {
      name,
      labels: traits.includes("control") ? { "node-role.kubernetes.io/control-plane": "" } : {},
      annotations: phase ? { "slipway.k8s/upgrade": JSON.stringify(record) } : {},
    },
    spec: { unschedulable: traits.includes("cordoned") },
    status: { conditions: [{ type: "Ready", status: traits.includes("down") ? "False" : "True" }] },
  };
}

test.each<[string, string, Partial<RollRecord>, string[], string[] | undefined]>([
  ["a", "b", {}, [], undefined],
  ["a", "b cordoned upgrading", {}, [], ["NodeUnfinished"]],
  ["a", "b cordoned upgrading", { skipped: ["b"] }, [], undefined],
  ["a", "b cordoned", {}, [], ["ForeignCordon"]],
  ["a", "b cordoned", { cordonedNodes: ["b"] }, [], undefined],
  ["a", "b down", {}, [], ["NodeNotReady"]],
  ["a", "b down", {}, ["NodeNotReady:b"], undefined],
  ["a", "b down", { unreadyNodes: ["b"] }, [], undefined],
  ["a", "z down", {}, [], undefined],
  ["a", "b down", { maxUnavailable: 2 }, [], undefined],
  ["a", "b down", { maxUnavailable: 2, limits: { b: 1 } }, [], ["NodeNotReady"]],
  ["a cordoned upgrading", "b down", {}, [], undefined],
  ["a control", "b control cordoned upgrading", { maxUnavailable: 2 }, [], ["QuorumAtRisk", "QuorumAtRisk"]],
])("taking %j beside %j, in the roll %j that accepts %j", (first, second, fields, accept, codes) => {
  const nodes = [node(first), node(second)];
  const state = stateUnder({ all: nodes }, roll(fields));
  const refusal = refusalOf([nodes[0]], nodesOut(state, accept), state);
  expect(refusal?.findings.map(({ code }) => code)).toEqual(codes);
});

test("only a node that was Ready until the roll upgraded it, and is not skipped, is broken by it", () => {
  const nodes = ["a done down", "b verified down", "c done down was-down", "d down", "e done", "f done down"];
  const broken = brokenByRoll(
    stateUnder({ all: nodes.map((words) => node(words)) }, roll({ skipped: ["f"] })),
  );
  expect(broken.map(({ object }) => object.name)).toEqual(["a", "b"]);
});

test("the first control-plane node is the one whose tasks began first, whatever the order of a later run", () => {
  const first = (all: any[], waves: string[][]) => firstControlPlane(stateUnder({ all }, roll({ waves })));
  expect(first([node("a control"), node("b control"), node("c")], [["c"], ["b"], ["a"]])).toBe("b");
  const begun = [node("a control upgrading", { upgrading: "2" }), node("b control done", { upgrading: "1" })];
  expect(first(begun, [["a"]])).toBe("b");
});

test.each<[string, string[], number, [unready: number, unplaced: number]]>([
  ["all are ready", ["new ready", "old ready"], 2, [0, 0]],
  ["one is starting on an upgraded node", ["new", "old ready"], 2, [1, 0]],
  ["one is starting on another node", ["old", "old ready"], 2, [0, 0]],
  ["one has no node yet", ["", "old ready"], 2, [0, 1]],
  ["the unready one was unready before", ["new", "old"], 1, [0, 0]],
])("the proof of an upgrade where %s", (_, pods, ready, expected) => {
  const workload = { apiVersion: "apps/v1", kind: "StatefulSet", namespace: "n", name: "db" };
  const made = pods.map((words): any => ({
    metadata: { namespace: "n", ownerReferences: [{ ...workload, controller: true }] },
    spec: { nodeName: words.split(" ")[0] },
    status: { conditions: [{ type: "Ready", status: words.endsWith("ready") ? "True" : "False" }] },
  }));
  const { unready, unplaced } = proofFrom(made, [{ ...workload, desired: 2, ready }], new Set(["new"]));
  expect([unready.length, unplaced.length]).toEqual(expected);
});

test("a node that a run has planned is not done by its kubelet's version alone", () => {
  const all = ["a", "b"].map((name) => ({
    ...node(name),
    status: { nodeInfo: { kubeletVersion: "v1.34.0" } },
  }));
  const { nodes } = stateUnder({ all }, roll({ target: "1.34", waves: [["a"], ["b"]], firstWave: 1 }));
  expect([...nodes.values()].map(({ phase }) => phase)).toEqual(["done", "pending"]);
});
