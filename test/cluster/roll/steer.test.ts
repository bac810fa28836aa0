import { anyEviction, eventually, expect, kubelet, requestTo, test } from "../../support/index.ts";
import { codesOf } from "../../support/results.ts";
import { begin, begun, phasesOf, rollStatus, taintedNodes, upgradeIn } from "../../support/roll.ts";

const ROLL = ["ConfigMap", "slipway-roll", "kube-system"] as [string, string, string];

test("status shows what a drain waits for, and a skip ends that wait and puts the node back", async ({
  cluster,
  proxy,
}) => {
  const [stuck, other] = await cluster.nodes(3);
  const budget = await cluster.budget(await cluster.deployment({ on: stuck }), { maxUnavailable: 0 });
  const step = await begun(cluster, {
    accept: ["BudgetNeverAllows"],
    max_unavailable: 2,
    kubeconfig: proxy.kubeconfig,
  });
  await step("cordon", stuck, other);

  const drain = step("drain", stuck, other);
  await proxy.waitFor(anyEviction);
  await eventually(async () =>
    expect((await rollStatus(cluster)).waiting?.waiting[0]?.reason).toContain(budget.metadata.name),
  );
  await cluster.runCli(["skip", stuck]);

  expect(await drain).toMatchObject({ failed: false });
  expect([await cluster.isCordoned(stuck), (await rollStatus(cluster)).waiting]).toEqual([false, undefined]);
  expect(await phasesOf(cluster)).toMatchObject({ [stuck]: "skipped", [other]: "cordoned" });
});

test("the role hears of a node that is skipped after its cordon, and stops past a control-plane node", async ({
  cluster,
}) => {
  const { old, target } = upgradeIn(cluster);
  const [first, second] = await cluster.nodes(2, {
    ...old,
    labels: { "node-role.kubernetes.io/control-plane": "" },
  });
  const step = await begun(cluster, { in_role: true, target_version: target });
  await step("cordon", first);
  await cluster.runCli(["skip", first]);

  expect(await step("drain", first)).toMatchObject({
    errors: [],
    troubled: { [first]: { task: "slipway skip" } },
  });
  expect((await step("cordon", second)).errors).toMatchObject([
    { error: expect.stringContaining("planned again") },
  ]);
  expect(await cluster.isCordoned(second)).toBe(false);
});

test("a surge that cannot be taken back stops the role", async ({ cluster, proxy }) => {
  const [node] = await cluster.nodes(2);
  await cluster.deployment({ on: node });
  const step = await begun(cluster, { in_role: true, drain: { timeout: 4 }, kubeconfig: proxy.kubeconfig });
  await step("cordon", node);
  const refusal = { status: 403, body: { kind: "Status", code: 403, message: "no" } };
  const patching = requestTo("PATCH", "/pods/");
  proxy.after(patching, () => {
    for (const write of [patching, anyEviction]) proxy.answer(write, refusal, { times: Infinity });
  });

  expect(await step("drain", node)).toMatchObject({
    stopping: true,
    errors: [{ error: expect.stringContaining("SurgeLeft") }],
  });
});

test("a run does not go on with a cordoned node while a gate of the user's is closed, and takes old taints off", async ({
  cluster,
}) => {
  const [node] = await cluster.nodes(2);
  await (
    await begun(cluster, { lock_duration: 1 })
  )("cordon", node);
  expect(await taintedNodes(cluster)).toHaveLength(1);
  const gates = [
    { name: "never", resource: { api_version: "v1", kind: "Node" }, expr: "metadata.name == 'none'" },
  ];

  await eventually(async () => expect((await rollStatus(cluster)).lock).toBeUndefined());
  const refused = await begin(cluster, { gates, timeout: 2 });

  expect(codesOf(refused, "error"), refused.msg).toContain("GateClosed");
  expect(await taintedNodes(cluster)).toEqual([]);
});

test("no wave starts that the waves before it show would overrun the window", async ({ cluster }) => {
  const [first, second] = await cluster.nodes(2);
  const at = (minutes: number) => new Date(Date.now() + minutes * 60_000).toISOString().slice(11, 16);
  const step = await begun(cluster, { window: { start: at(-120), end: at(20), timezone: "UTC" } });
  for (const name of ["cordon", "upgrade", "verify", "settle"])
    expect(await step(name, first)).toMatchObject({ failed: false });
  const record = JSON.parse((await cluster.get(["Node", first])).metadata.annotations["slipway.k8s/upgrade"]);
  record.log.times.cordoned = new Date(Date.now() - 30 * 60_000).toISOString();
  await cluster.patch(["Node", first], {
    metadata: { annotations: { "slipway.k8s/upgrade": JSON.stringify(record) } },
  });

  expect((await step("cordon", second)).msg).toContain("30 min");
  expect(await cluster.isCordoned(second)).toBe(false);
});

test("abort in another namespace is refused by name, and an unreadable surge affects only its Deployment", async ({
  cluster,
}) => {
  const [node] = await cluster.nodes(2);
  const [odd] = await Promise.all([cluster.deployment({ on: "node2" }), cluster.deployment({ on: node })]);
  await cluster.patch(odd, {
    metadata: { labels: { "slipway.k8s/surge": "true" }, annotations: { "slipway.k8s/surge": "{" } },
  });
  const step = await begun(cluster, { namespace: cluster.namespace });
  await step("cordon", node);
  expect(await step("drain", node)).toMatchObject({ failed: false });

  cluster.audit.mark();
  const refused = await cluster.runCli(["abort"]);
  expect([refused.status, refused.stdout + refused.stderr]).toEqual([
    2,
    expect.stringContaining(`is in ${cluster.namespace}`),
  ]);
  expect(await cluster.audit.writes()).toEqual([]);
  const aborted = (await cluster.runCli(["abort", "-n", cluster.namespace, "-o", "json"])).json();
  expect([aborted.failed, codesOf(aborted, "warning"), await cluster.isCordoned(node)]).toEqual([
    false,
    ["SurgeLeft"],
    false,
  ]);
});

test("an accepted NodeGone holds for the whole roll", async ({ cluster }) => {
  const [gone, other] = await cluster.nodes(2);
  const accept = ["NodeGone"];
  const step = await begun(cluster, { accept });
  await kubelet.kill(gone);
  await cluster.remove(["Node", gone]);

  for (const name of ["cordon", "drain", "upgrade", "verify", "settle"])
    expect(await step(name, gone)).toMatchObject({ failed: false });
  expect((await begin(cluster, { accept, takeover: true })).waves).toEqual([[other]]);
  const again = await begun(cluster, { accept, takeover: true });
  for (const name of ["cordon", "upgrade", "verify", "settle"]) await again(name, other);
  expect((await again("finish")).msg).toContain("has finished: 1 node");
});

test("a finished roll names the node that it skipped to each later run", async ({ cluster }) => {
  const [done, skipped] = await cluster.nodes(2);
  const step = await begun(cluster, { name: "march" });
  for (const name of ["cordon", "upgrade", "verify", "settle"]) await step(name, done);
  for (const name of ["cordon", "upgrade"]) await step(name, skipped);
  const { stdout } = await cluster.runCli(["skip", done, skipped]);
  expect(stdout).toContain(`${done} is already done; ${skipped} is skipped`);
  await step("finish");

  const again = await begin(cluster, { name: "march" });

  expect(again.msg).toBe(`nothing to do: the roll march has ended without ${skipped}, which it skipped`);
  expect(again.findings).toContainEqual(
    expect.objectContaining({ code: "NodeUnfinished", remedy: expect.stringContaining("another name") }),
  );
});

test("abort and the next run warn that a task may still be running, and the old run says why it ended", async ({
  cluster,
}) => {
  const [node] = await cluster.nodes(2);
  const step = await begun(cluster);
  for (const name of ["cordon", "upgrade"]) await step(name, node);
  const warning = expect.objectContaining({
    severity: "warning",
    object: { kind: "Node", name: node },
    message: expect.stringContaining("may still be running"),
  });

  expect((await cluster.runCli(["abort", "-o", "json"])).json().findings).toContainEqual(warning);
  expect((await step("settle", node)).msg).toMatch(/was aborted.*See slipway status before you run again$/m);
  expect((await begin(cluster)).findings).toContainEqual(warning);
});

test("a paused roll can be checked, and a skip says to resume it first", async ({ cluster }) => {
  const [done, skipped, left] = await cluster.nodes(3);
  const step = await begun(cluster);
  for (const name of ["cordon", "upgrade", "verify", "settle"]) await step(name, done);
  await cluster.runCli(["pause"]);
  await step("release");

  expect((await cluster.runCli(["skip", skipped])).stdout).toContain("run slipway resume");
  const { status, output } = await cluster.runPlaybook({ tasks: upgradeIn(cluster).tasks, check: true });
  expect([status, output]).toEqual([0, expect.stringMatching(`3\\. ${left}[^]*no wave now: .* was paused`)]);
});

test("status names the gate that stopped the roll", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  const resource = { api_version: "v1", kind: "Node" };
  const gates = [{ name: "calm", resource, expr: "!('storm' in metadata.labels)" }];
  const step = await begun(cluster, { gates, timeout: 3 });
  for (const name of ["cordon", "upgrade", "verify"]) await step(name, node);
  await cluster.patch(["Node", node], { metadata: { labels: { storm: "yes" } } });
  await step("settle", node);

  expect((await rollStatus(cluster)).roll.stop.msg).toMatch(/as 1 of 1 gate is closed: .*the gate calm/);
});

test("the roll's forecast grows when a later run brings more nodes", async ({ cluster }) => {
  const [first] = await cluster.nodes(3);
  const step = await begun(cluster, { name: "march", hosts: [{ name: first }] });
  for (const name of ["cordon", "upgrade", "verify", "settle"]) await step(name, first);
  await step("finish");

  const { estimate } = await begin(cluster, { name: "march" });

  const { predicted, waves } = (await cluster.runCli(["report", "-o", "json"])).json();
  expect(predicted.seconds).toBeCloseTo(waves[0].predicted_seconds + estimate.seconds);
});

test("a 403 in mid-roll is a Forbidden finding", async ({ cluster, proxy }) => {
  const node = await cluster.node();
  const step = await begun(cluster, { kubeconfig: proxy.kubeconfig });
  const message = `nodes "${node}" is forbidden: User "a" cannot patch resource "nodes"`;
  proxy.answer(requestTo("PATCH", "/nodes/"), { status: 403, body: { kind: "Status", code: 403, message } });

  expect(codesOf(await step("cordon", node))).toEqual(["Forbidden"]);
});

test("a roll that the first release left unfinished is finished", async ({ cluster }) => {
  const [done, halfway, pending] = await cluster.nodes(3);
  const roll = `{"version":1,"id":"0a1b2c3d","state":"running","startedAt":"2020-01-02T03:04:05.000Z","brokenVolumes":[],"unreadyNodes":[],"waves":[["${done}"],["${halfway}"],["${pending}"]],"maxUnavailable":1}`;
  await cluster.create({ kind: ROLL[0], metadata: { name: ROLL[1], namespace: ROLL[2] }, data: { roll } });
  const note = (node: string, rest: string) =>
    cluster.patch(["Node", node], {
      metadata: { annotations: { "slipway.k8s/upgrade": `{"version":1,"roll":"0a1b2c3d",${rest}}` } },
    });
  await cluster.runCli(["cordon", halfway]);
  await note(done, '"phase":"done"');
  await note(
    halfway,
    '"phase":"upgrading","ownsCordon":true,"restore":{},"baseline":{"workloads":[],"nodePods":[]}',
  );
  const { tasks, log } = upgradeIn(cluster);

  const { status, output } = await cluster.runPlaybook({ tasks });

  expect([status, log(), await cluster.isCordoned(halfway)], output).toEqual([0, [halfway, pending], false]);
  expect(await rollStatus(cluster)).toMatchObject({ roll: { id: "0a1b2c3d", state: "finished" } });
});
