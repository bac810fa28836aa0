import { expect, listOf, test, type Cluster, type Manifest } from "../../support/index.ts";
import { codesOf } from "../../support/results.ts";

async function queueIn(cluster: Cluster, state: string) {
  const metadata = { name: "orders", labels: { app: "queue" } };
  const queue = await cluster.create({ kind: "ConfigMap", metadata, data: { state } });
  const resource = { api_version: "v1", kind: "ConfigMap", namespace: cluster.namespace };
  return {
    gate: { name: "queues", resource: { ...resource, selector: "app=queue" }, expr: "data.state == 'idle'" },
    resource,
    become: (now: string) => cluster.patch(queue, { data: { state: now } }),
  };
}

test.concurrent("a closed gate names its object and value, and is waited for", async ({ cluster }) => {
  const { gate, become } = await queueIn(cluster, "busy");
  const [late, checked] = await Promise.all([
    cluster.runModule("health_check", { gates: [gate], timeout: 1 }),
    cluster.runModule("health_check", { gates: [gate] }, { check: true }),
  ]);
  const closed = {
    code: "GateClosed",
    object: { kind: "ConfigMap", name: "orders" },
    message: 'the gate queues is closed: data.state is "busy"',
  };
  expect(late).toMatchObject({ failed: true, changed: false, findings: [{ ...closed, severity: "error" }] });
  expect(checked).toMatchObject({ gates: [{ open: false }], findings: [{ ...closed, severity: "warning" }] });

  const waiting = cluster.runCli(["health-check", "--gates", JSON.stringify([gate])]);
  await waiting.waitForOutput("busy");
  await become("idle");
  expect(await waiting).toMatchObject({ status: 0, stdout: expect.stringContaining("Gate queues is open") });
});

test.concurrent(
  "a gate that errors, matches nothing or cannot be read is closed",
  async ({ cluster, proxy }) => {
    const { gate, resource } = await queueIn(cluster, "idle");
    await cluster.create({ kind: "Secret", metadata: { name: "login" }, data: { word: btoa("sesame") } });
    const gates = [
      { ...gate, name: "error", expr: "data.state > 3" },
      { ...gate, name: "field", expr: "data.stat == 'idle'" },
      { ...gate, name: "text", expr: "data.state" },
      { ...gate, name: "none", resource: { ...resource, name: "order" } },
      { ...gate, name: "kind", resource: { api_version: "example.com/v1", kind: "Queue" } },
      { name: "secret", resource: { ...resource, kind: "Secret" }, expr: "data.word == ''" },
    ];
    const account = await cluster.account([{ apiGroups: [""], resources: ["nodes"], verbs: ["list"] }]);
    proxy.answer(listOf("configmaps"), { status: 500 }, { times: Infinity });
    const check = (args: Manifest) =>
      cluster.runModule("health_check", { gates: [gate], timeout: 0.1, ...args });

    const results = await Promise.all([
      check({ gates }),
      check({ kubeconfig: account.kubeconfig }),
      check({ kubeconfig: proxy.kubeconfig }),
    ]);

    expect(results.map(({ failed }) => failed)).toEqual([true, true, true]);
    expect(results.flatMap((result) => result.gates)).toMatchObject(
      [
        /expression fails/,
        /data.stat is not set/,
        /neither true nor false/,
        /no ConfigMap matches/,
        /no kind Queue/,
        /expression is false/,
        /may not list/,
        /cannot be read.*500/,
      ].map((reason) => ({ open: false, reason: expect.stringMatching(reason) })),
    );
    expect(JSON.stringify(results)).not.toContain(btoa("sesame"));
  },
);

test.concurrent("a bad expression is refused before any request", async ({ cluster }) => {
  const { gate } = await queueIn(cluster, "idle");
  const gates = JSON.stringify([{ ...gate, expr: "data.state = 'idle'" }]);

  const { status, stdout, stderr } = await cluster.runCli(["health-check", "--gates", gates]);

  expect([status, stdout + stderr]).toEqual([2, expect.stringContaining("gate queues is not valid CEL")]);
  expect(await cluster.audit.requests()).toEqual([]);
});

test.concurrent("a gate that closes during the soak fails it", async ({ cluster }) => {
  const { gate, become } = await queueIn(cluster, "idle");
  const calm = await cluster.runModule("health_check", { gates: [gate], soak: 1 });
  expect(calm).toMatchObject({ msg: expect.stringContaining("stayed healthy for 1 s"), findings: [] });

  const soaking = cluster.runCli(["health-check", "--gates", JSON.stringify([gate]), "--soak=5m", "-o=json"]);
  await soaking.waitForOutput("stays healthy");
  await become("busy");

  const result = (await soaking).json();
  expect(codesOf(result)).toEqual(["GateClosed"]);
  expect(result.msg).toContain("during the soak");
});
