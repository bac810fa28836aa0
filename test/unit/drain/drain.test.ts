import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { exhaustedFinding } from "../../../src/core/drain/budget-findings.ts";
import { neverAllows, oneMoreWouldDo, tally } from "../../../src/core/drain/budgets.ts";
import { Ledger } from "../../../src/core/drain/ledger.ts";
import { nextStep } from "../../../src/core/drain/next-step.ts";
import { refusalOf } from "../../../src/core/drain/refusal.ts";
import { ApiError } from "../../../src/core/errors.ts";
import { formatSelector, matches, parseSelector } from "../../../src/core/kube/selector.ts";

const pod = (name: string, { kind = "StatefulSet", priority = 0, app = "web" } = {}): any => ({
  metadata: {
    name,
    uid: name,
    namespace: "shop",
    labels: { app },
    ownerReferences: [{ apiVersion: "apps/v1", kind, name: app, uid: app, controller: true }],
  },
  spec: { priority },
  status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
});

const budget = (spec: object, status = {}, resourceVersion = "1"): any => ({
  metadata: { name: "web", uid: "b", namespace: "shop", generation: 1, resourceVersion },
  spec: { selector: { matchLabels: { app: "web" } }, ...spec },
  status: { observedGeneration: 1, ...status },
});

function drainOf(pods: any[], policy = {}) {
  const ledger = new Ledger();
  ledger.observe(new Map(pods.map((one) => [one.metadata.uid, one])), 0);
  const step = (now: number, budgets: any[] = [], current = true) =>
    nextStep(
      { current, budgets, isOrphan: () => false, gateOf: () => undefined },
      ledger,
      { selector: {}, skipWaitForDelete: 0, jobsUntil: 0, ...policy } as any,
      now,
    );
  return { ledger, step };
}

describe("the next step", () => {
  test("concludes nothing from a view whose watch is down", () => {
    expect([true, false].map((current) => drainOf([]).step(0, [], current).state)).toEqual([
      "empty",
      "working",
    ]);
    expect(drainOf([pod("a")]).step(0, [], false).send).toEqual([]);
  });

  test.each([
    ["not while its budget is as it was", 100, "1", 0, 0],
    ["not when its budget changed and still has no room", 100, "2", 0, 0],
    ["at once when its budget has room", 100, "2", 1, 1],
    ["by the slow timer, for operators that react to a refusal", 5000, "1", 0, 1],
  ])("tries a refused pod again: %s", (_, now, version, disruptionsAllowed, sent) => {
    const { step } = drainOf([pod("a")]);
    const { entry, stamp } = step(0, [budget({}, { disruptionsAllowed: 0 })]).send[0]!;
    entry.request = { state: "refused", refusal: { kind: "budget", message: "" }, at: 0, stamp };

    expect(step(now, [budget({}, { disruptionsAllowed }, version)]).send).toHaveLength(sent);
  });

  test("sends only the lowest priority, and one pod a budget", () => {
    const shapes = fc.array(
      fc.record({ priority: fc.integer({ min: -1, max: 1 }), app: fc.constantFrom("web", "db") }),
      { minLength: 1 },
    );
    fc.assert(
      fc.property(shapes, (all) => {
        const { send } = drainOf(
          all.map((shape, index) => pod(`p${index}`, shape)),
          { order: "priority" },
        ).step(0, [budget({})]);
        const first = all.filter(({ priority }) => all.every((other) => other.priority >= priority));
        const sent = (app: string) =>
          send.filter(({ entry }) => entry.pod.metadata.labels!.app === app).length;
        const due = (app: string) => first.filter((shape) => shape.app === app).length;
        expect([sent("db"), sent("web")]).toEqual([due("db"), Math.min(1, due("web"))]);
      }),
      { seed: 4 },
    );
  });
});

test.each([
  [429, "Cannot evict pod", "DisruptionBudget", "budget"],
  [403, 'poddisruptionbudget.policy "web" is forbidden: pdb disruptions allowed is negative', "", "budget"],
  [500, "This pod has more than one PodDisruptionBudget", "", "overlap"],
  [403, "unable to create new content", "NamespaceTerminating", "namespaceEnding"],
  [404, 'pods "a" not found', "", "replaced"],
  [409, "the UID in the precondition does not match", "", "replaced"],
  [404, 'admission webhook "w" denied the request', "", "denied"],
  [403, 'User "u" cannot create resource "pods/eviction"', "", "forbidden"],
])("a refusal %i %j %s is %s", (status, message, reason, kind) => {
  expect(refusalOf(new ApiError(status, message, [{ reason }])).kind).toBe(kind);
});

describe("a budget", () => {
  test.each([
    [{ minAvailable: 1 }, 1, "surge"],
    [{ minAvailable: 1 }, 2, "allows"],
    [{ minAvailable: 3 }, 2, "never"],
    [{ minAvailable: "50%" }, 1, "surge"],
    [{ minAvailable: "90%" }, 5, "never"],
    [{ maxUnavailable: 0 }, 3, "never"],
    [{ maxUnavailable: "1%" }, 1, "allows"],
  ])("%j over %i replicas: %s", (spec, replicas, verdict) => {
    const sums = tally(budget(spec), [pod("a")], () => replicas);
    expect(!neverAllows(sums) ? "allows" : oneMoreWouldDo(sums) ? "surge" : "never").toBe(verdict);
  });

  test("with maxUnavailable over pods that have no replica count never allows", () => {
    expect(
      neverAllows(tally(budget({ maxUnavailable: 5 }), [pod("a", { kind: "Job" })], () => undefined)),
    ).toBe(true);
  });

  test("that still counts an old eviction says so", () => {
    const sums = tally(
      budget({ minAvailable: 1 }, { disruptedPods: { "db-0": "" } }),
      [pod("a"), pod("b")],
      () => 2,
    );
    expect(exhaustedFinding(pod("a"), sums, []).message).toMatch(
      /has 2, but it still counts db-0 as being evicted$/,
    );
  });
});

describe("a label selector", () => {
  const labels = { app: "web", "example.com/size": "5", empty: "" };

  test.each([
    ["", true],
    ["app==web, example.com/size > 4", true],
    ["app in (db, web),!tier", true],
    ["app notin (web)", false],
    ["tier!=db,empty=", true],
    ["toString", false],
  ])("%j matches: %s, also once written again", (text, expected) => {
    expect(matches(parseSelector(text), labels)).toBe(expected);
    expect(matches(parseSelector(formatSelector(parseSelector(text))), labels)).toBe(expected);
  });

  test.each(["a b", "a=b,", "a in b", "a>b", "=b", "a=b&c=d"])("%j is refused", (text) => {
    expect(() => parseSelector(text)).toThrow("is not a label selector");
  });
});
