import { expect, test } from "vitest";
import { judgeFor } from "../../../src/core/gates/judge-objects.ts";
import { judgeAnswer, proxyPathOf } from "../../../src/core/gates/prometheus.ts";
import { rookCephGate } from "../../../src/core/operators/rook.ts";
import { validateGates } from "../../../src/options/gate-options.ts";
import { OPERATOR_STATES } from "../../support/operator-states.ts";

const resource = { api_version: "example.com/v1", kind: "Queue" };
const metadata = { name: "orders", uid: "1" };
const query = "up == 0";

test.for<[object, string]>([
  [{}, "needs resource and expr, or prometheus"],
  [{ resource }, "needs expr"],
  [{ resource, expr: "status.state ==" }, "not valid CEL"],
  [{ resource, expr: "status.state == idle" }, "Put text in quotes"],
  [{ resource, expr: "1 + 1" }, "must give a bool"],
  [{ resource, expr: `${"(".repeat(4000)}true${")".repeat(4000)}` }, "not valid CEL"],
  [{ resource, expr: "true || ".repeat(2000) }, "longer than"],
  [{ resource, expr: "status.state.matches('(?=a)')" }, "not an RE2 pattern"],
  [{ resource, expr: "status.state.matches(1)" }, "matches takes text"],
  [{ resource, expr: "true", checked_at: "3" }, "checked_at of the gate mine must give a string"],
  [{ resource: { ...resource, api_version: "../v1" }, expr: "true" }, "api_version"],
  [{ resource: { ...resource, name: "a,b" }, expr: "true" }, "not a name"],
  [{ resource: { ...resource, selector: "a b" }, expr: "true" }, "not a label selector"],
  [{ resource, expr: "true", prometheus: { query } }, "make them two gates"],
  [{ prometheus: { query } }, "exactly one of"],
  [{ prometheus: { query, url: "127.0.0.1:9090" } }, "prometheus.url such as"],
  [{ prometheus: { query, service: "prometheus" } }, "prometheus.service such as"],
  [{ prometheus: { query, service: "a/b:web/../.." } }, "prometheus.service such as"],
  [{ name: "longhorn", resource, expr: "true" }, "is a built-in gate"],
])("bad gate %# is refused", async ([gate, cause]) => {
  await expect(validateGates({ gates: [{ name: "mine", ...gate }] })).rejects.toThrow(cause);
});

test("a gate may take the name of a built-in one that is skipped, but not another gate's", async () => {
  const gate = { name: "longhorn", resource, expr: "true" };
  const skip_gates = ["longhorn"];
  await expect(validateGates({ gates: [gate], skip_gates })).resolves.toBeUndefined();
  await expect(validateGates({ gates: [gate, gate], skip_gates })).rejects.toThrow("two gates");
});

test.for<[string, object, string]>([
  ["status.done + 1 == spec.size", { done: 2 }, "1 Queue passes"],
  ["status.load < 1", { load: 0.5 }, "1 Queue passes"],
  ["status.done == spec.size", { done: 2 }, "Queue orders: status.done is 2, spec.size is 3"],
  ["status['a/b'] == 'x'", { "a/b": "\u001b[2J" }, 'Queue orders: status.a/b is "\\u001b[2J"'],
  [
    "status.conditions.all(c, c.status == 'True')",
    { conditions: [{ type: "Ready", status: "False" }] },
    "Queue orders: status.conditions is [Ready=False]",
  ],
])("%s over %j", ([expr, status, reason]) => {
  const judge = judgeFor({ name: "mine", resource, expr }, false);
  expect(judge([{ metadata, spec: { size: 3 }, status }]).state?.reason).toBe(reason);
});

test.for<[string, unknown, boolean]>([
  ["status.text.matches('^[[:alpha:]]+$')", "idle", true],
  ["!status.text.matches('[[:alpha:]]')", "idle", false],
  ["status.text.matches('(?i)^IDLE\\\\z')", "idle", true],
  ["matches(status.text, 'dl')", "idle", true],
  ["['x', 'dl'].exists(pattern, status.text.matches(pattern))", "idle", true],
  ["!'idle'.matches(status.text)", "(", false],
  ["status.text.matches('1')", 1, false],
  ["status.text.matches('^([a-z0-9]+-?)+$')", `${"a".repeat(60)}!`, false],
])("matches is RE2: %s over %j", ([expr, text, open]) => {
  const judge = judgeFor({ name: "mine", resource, expr }, false);
  expect(judge([{ metadata, status: { text } }]).state?.open).toBe(open);
});

test("a thousand objects that fail give a short list", () => {
  const judge = judgeFor({ name: "mine", resource, expr: "false" }, false);
  const { findings } = judge(Array.from({ length: 1000 }, () => ({ metadata })));
  expect([findings.length, findings.at(-1)?.message]).toEqual([21, expect.stringContaining("980 more")]);
});

test("Ceph's health counts only if it was taken after the nodes came back", () => {
  const { object } = OPERATOR_STATES["rook-ceph"].states.ok;
  const takenAt = Date.parse(object.status.ceph.lastChecked);
  const stateSince = (since?: number) => judgeFor(rookCephGate, true)([{ metadata, ...object }], since).state;

  expect([stateSince()?.open, stateSince(takenAt - 1)?.open]).toEqual([true, true]);
  expect(stateSince(takenAt + 1)).toMatchObject({
    open: false,
    reason: expect.stringMatching(/lastChecked/),
  });
});

test.for<[string, unknown]>([
  ["a login page", "<html>"],
  ["other JSON", {}],
  ["no result", { status: "success", data: { resultType: "vector" } }],
  ["a partial answer", { status: "success", data: { resultType: "vector", result: [] }, warnings: ["down"] }],
])("%s with status 200 does not open a Prometheus gate", ([, body]) => {
  expect(judgeAnswer("mine", 200, JSON.stringify(body)).state?.open).toBe(false);
});

test("a Service may have a scheme and a route prefix", () => {
  expect(proxyPathOf("monitoring/https:prometheus:9090/prom")?.join("/")).toBe(
    "api/v1/namespaces/monitoring/services/https:prometheus:9090/proxy/prom/api/v1/query",
  );
});
