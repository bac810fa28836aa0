import { anyEviction, eventually, expect, kubelet, requestTo, test } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { codesOf } from "../../support/results.ts";
import { phasesOf, rollStatus, taintedNodes, upgradeIn } from "../../support/roll.ts";
import { begin, begun } from "../../support/run.ts";

const CONTROL_PLANE = { labels: { "node-role.kubernetes.io/control-plane": "" } };

inLane(
  "status shows what a drain waits for, and a skip ends that wait and puts the node back",
  async ({ cluster, proxy }) => {
    const [stuck, other] = await cluster.nodes(3);
    const budget = await cluster.budget(await cluster.deployment({ on: stuck }), { minAvailable: 1 });
    const run = await begun(cluster, {
      accept: ["BudgetNeverAllows"],
      drain: { surge: false },
      max_unavailable: 2,
      kubeconfig: proxy.kubeconfig,
    });
    const turn = run.until("read", stuck, other);
    await proxy.waitFor(anyEviction);
    await eventually(async () =>
      expect((await rollStatus(cluster)).waiting?.waiting[0]?.reason).toContain(budget.metadata.name),
    );

    await cluster.runCli(["skip", stuck]);
    expect(await turn).toMatchObject({ failed: false, order: { hosts: [other] } });
    expect([await cluster.isCordoned(stuck), (await rollStatus(cluster)).waiting]).toEqual([
      false,
      undefined,
    ]);
    expect(await phasesOf(cluster)).toMatchObject({ [stuck]: "skipped", [other]: "cordoned" });
  },
);

inLane(
  "a node that is skipped after its cordon gets its on_failure hook, and the run stops past a control-plane node",
  async ({ cluster }) => {
    const { old, target } = upgradeIn(cluster);
    const [first, second] = await cluster.nodes(2, { ...old, ...CONTROL_PLANE });
    const run = await begun(cluster, { target_version: target, hooks: ["before_drain", "on_failure"] });
    await run.until("before_drain", first);
    await cluster.runCli(["skip", first]);

    expect((await run.goOn("on_failure")).outcomes).toMatchObject({ [first]: { task: "slipway skip" } });
    expect(await run.goOn()).toMatchObject({ failed: false });
    expect((await run.turn(second)).msg).toContain("planned again");
    expect(await cluster.isCordoned(second)).toBe(false);
  },
);

inLane("no wave starts that the waves before it show would overrun the window", async ({ cluster }) => {
  const [first, second] = await cluster.nodes(2);
  const at = (minutes: number) => new Date(Date.now() + minutes * 60_000).toISOString().slice(11, 16);
  const run = await begun(cluster, { window: { start: at(-120), end: at(20), timezone: "UTC" } });
  expect(await run.turn(first)).toMatchObject({ failed: false });

  const record = JSON.parse((await cluster.get(["Node", first])).metadata.annotations["slipway.k8s/upgrade"]);
  record.log.times.cordoned = new Date(Date.now() - 30 * 60_000).toISOString();
  await cluster.patch(["Node", first], {
    metadata: { annotations: { "slipway.k8s/upgrade": JSON.stringify(record) } },
  });
  expect(await run.turn(second)).toMatchObject({ end: "paused", msg: expect.stringContaining("30 min") });
  expect(await cluster.isCordoned(second)).toBe(false);
});

inLane("an accepted NodeGone holds for the whole roll", async ({ cluster }) => {
  const [gone, other] = await cluster.nodes(2);
  const accept = ["NodeGone"];
  const run = await begun(cluster, { accept });
  await kubelet.kill(cluster.unique(gone));
  await cluster.remove(["Node", gone]);
  expect(await run.turn(gone)).toMatchObject({ failed: false });

  const again = await begun(cluster, { accept, takeover: true });
  expect(again.waves).toEqual([[other]]);
  expect((await again.turn(other)).msg).toContain("has finished: 1 of 2 nodes done");
});

inLane("a finished roll names the node that it skipped to each later run", async ({ cluster }) => {
  const [done, skipped] = await cluster.nodes(2);
  const run = await begun(cluster, { name: "march" });
  await run.turn(done);
  await run.until("upgrade", skipped);
  const { stdout } = await cluster.runCli(["skip", done, skipped]);
  expect(stdout).toContain(`${done} is already done; ${skipped} is skipped`);
  await run.goOn();

  const again = await begin(cluster, { name: "march" });
  expect(again.msg).toContain(`nothing to do: the roll march has ended without ${skipped}, which it skipped`);
  expect(codesOf(again, "warning")).toContain("NodeUnfinished");
});

inLane(
  "abort warns that a task may still be running, and the old run says why it ended",
  async ({ cluster }) => {
    const [node] = await cluster.nodes(2);
    const run = await begun(cluster);
    await run.until("upgrade", node);

    expect((await cluster.runCli(["abort", "-o", "json"])).json().findings).toContainEqual(
      expect.objectContaining({
        object: { kind: "Node", name: node },
        message: expect.stringContaining("may still be running"),
      }),
    );
    expect((await run.goOn()).msg).toMatch(/was aborted.*See slipway status before you run again$/m);
  },
);

inLane("a paused roll can be checked, and a skip says to resume it first", async ({ cluster }) => {
  const [done, skipped, left] = await cluster.nodes(3);
  const run = await begun(cluster);
  await run.turn(done);
  await cluster.runCli(["pause"]);
  await run.turn(skipped);
  expect((await cluster.runCli(["skip", skipped])).stdout).toContain("run slipway resume");

  const { failed, text } = await begin(cluster, { _ansible_check_mode: true });
  expect([failed, text]).toEqual([
    false,
    expect.stringMatching(`3\\. ${left}[^]*no wave now: .* was paused`),
  ]);
});

inLane("the roll's forecast grows when a later run brings more nodes", async ({ cluster }) => {
  const [first] = await cluster.nodes(3);
  await (await begun(cluster, { name: "march", hosts: [{ name: first }] })).turn(first);
  const { estimate } = (await begin(cluster, { name: "march" })).run.roll;

  const { predicted, waves } = (await cluster.runCli(["report", "-o", "json"])).json();
  expect(predicted.seconds).toBeCloseTo(waves[0].predicted_seconds + estimate.seconds);
});

inLane("a 403 in mid-roll is a Forbidden finding", async ({ cluster, proxy }) => {
  const node = await cluster.node();
  const run = await begun(cluster, { kubeconfig: proxy.kubeconfig });
  const message = `nodes "${node}" is forbidden: User "a" cannot patch resource "nodes"`;
  proxy.answer(requestTo("PATCH", "/nodes/"), { status: 403, body: { kind: "Status", code: 403, message } });
  expect(codesOf(await run.turn(node))).toEqual(["Forbidden"]);
});

inLane(
  "each pool has its limit and its soak, and the roll pauses once after the control plane and the canary",
  async ({ cluster }) => {
    const control = await cluster.node(CONTROL_PLANE);
    const storage = await cluster.nodes(2, { labels: { pool: "storage" } });
    const web = await cluster.nodes(3, { labels: { pool: "web" } });
    const args = {
      pools: [
        { selector: "pool=web", max_unavailable: 3 },
        { selector: "pool=storage", soak: 2 },
      ],
      pause_after: ["canary", "control_plane"],
      hooks: ["after_control_plane"],
    };

    const first = await begun(cluster, args);
    expect(first.waves).toEqual([[control], [web[0]], web.slice(1), [storage[0]], [storage[1]]]);
    await first.turn(control);
    expect(await first.part("after_control_plane")).toMatchObject({ end: "paused", failed: false });
    expect((await begin(cluster, args)).msg).toContain("paused by slipway_pause_after (control_plane)");

    await cluster.runCli(["resume"]);
    const second = await begun(cluster, args);
    await second.part("after_control_plane");
    await second.turn(web[0]!);
    expect((await second.turn(...web.slice(1))).end).toBe("paused");
    expect(second.orders.filter((order) => order.startsWith("after_control_plane"))).toHaveLength(6);

    await cluster.runCli(["resume"]);
    const third = await begun(cluster, args);
    expect([third.waves[0], third.begun.run.owesHook]).toEqual([web.slice(1), false]);
    for (const wave of third.waves) await third.turn(...wave);
    const { roll, nodes } = (await cluster.runCli(["report", "-o", "json"])).json();
    expect(roll.state).toBe("finished");
    for (const { name, phases } of nodes)
      if (storage.includes(name)) expect(phases.settle).toBeGreaterThanOrEqual(2);
  },
);

test("a surge that cannot be taken back stops the run", async ({ cluster, proxy }) => {
  const [node] = await cluster.nodes(2);
  await cluster.deployment({ on: node });
  const run = await begun(cluster, { drain: { timeout: 4 }, kubeconfig: proxy.kubeconfig });
  const refusal = { status: 403, body: { kind: "Status", code: 403, message: "no" } };
  const patching = requestTo("PATCH", "/pods/");
  proxy.after(patching, () => {
    for (const write of [patching, anyEviction]) proxy.answer(write, refusal, { times: Infinity });
  });

  expect(codesOf(await run.turn(node))).toContain("SurgeLeft");
  expect(run.orders).not.toContain(`upgrade:${node}`);
});

test("a run does not go on with a cordoned node while a gate of the user's is closed, and takes old taints off", async ({
  cluster,
}) => {
  const [node] = await cluster.nodes(2);
  await (await begun(cluster, { lock_duration: 1 })).until("read", node);
  expect(await taintedNodes(cluster)).toHaveLength(1);
  const gates = [
    { name: "never", resource: { api_version: "v1", kind: "Node" }, expr: "metadata.name == 'none'" },
  ];

  await eventually(async () => expect((await rollStatus(cluster)).lock).toBeUndefined());
  const refused = await begin(cluster, { gates, timeout: 2 });
  expect(codesOf(refused, "error"), refused.msg).toContain("GateClosed");
  expect(await taintedNodes(cluster)).toEqual([]);
});

test("the nodes show a roll in another namespace, so a run and an abort are refused by name", async ({
  cluster,
}) => {
  const [node] = await cluster.nodes(2);
  const odd = await cluster.deployment({ on: "node2" });
  await cluster.patch(odd, {
    metadata: { labels: { "slipway.k8s/surge": "true" }, annotations: { "slipway.k8s/surge": "{" } },
  });
  await (await begun(cluster, { namespace: cluster.namespace })).until("read", node);

  cluster.audit.mark();
  const elsewhere = expect.stringContaining(`unfinished in the namespace ${cluster.namespace}`);
  expect((await begin(cluster)).findings).toMatchObject([{ code: "RollMismatch", message: elsewhere }]);
  const refused = await cluster.runCli(["abort"]);
  expect([refused.status, refused.stdout + refused.stderr]).toEqual([2, elsewhere]);
  expect(await cluster.audit.writes()).toEqual([]);

  const aborted = (await cluster.runCli(["abort", "-n", cluster.namespace, "-o", "json"])).json();
  expect([aborted.failed, codesOf(aborted, "warning"), await cluster.isCordoned(node)]).toEqual([
    false,
    ["SurgeLeft"],
    false,
  ]);
});

test("status names the gate that stopped the roll", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  const resource = { api_version: "v1", kind: "Node" };
  const gates = [{ name: "calm", resource, expr: "!('storm' in metadata.labels)" }];
  const run = await begun(cluster, { gates, timeout: 3 });
  await run.until("upgrade", node);
  await cluster.patch(["Node", node], { metadata: { labels: { storm: "yes" } } });
  await run.goOn();
  expect((await rollStatus(cluster)).roll.stop.msg).toMatch(/as 1 of 1 gate is closed: .*the gate calm/);
});
