import { eventually, expect, kubelet } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { codesOf } from "../../support/results.ts";
import { phasesOf, rollStatus, taintedNodes, upgradeIn } from "../../support/roll.ts";
import { begin, begun } from "../../support/run.ts";

// All that a roll says of itself comes from one state, which rests on the Nodes.

const ROLL = ["ConfigMap", "slipway-roll", "kube-system"] as [string, string, string];
const RECORD = "slipway.k8s/upgrade";
const CONTROL_PLANE = { labels: { "node-role.kubernetes.io/control-plane": "" } };

async function rollTo(cluster, version, args = {}) {
  const run = await begun(cluster, { target_version: version, ...args });
  let last;
  for (const wave of run.waves) {
    await run.until("upgrade", ...wave);
    await Promise.all(wave.map((node) => kubelet.restart(cluster.unique(node), { version })));
    last = await run.goOn();
  }
  return last;
}

const marksOn = async (cluster) =>
  (await cluster.list("Node")).flatMap(({ metadata, spec }) => [
    ...Object.keys(metadata.annotations).filter((key) => /autoscaler|karpenter/.test(key)),
    ...(spec.taints ?? []).map(({ key }) => key),
  ]);

async function annotate(cluster, value) {
  for (const node of ["node1", "node2"])
    await cluster.patch(["Node", node], { metadata: { annotations: { [RECORD]: value } } });
}

inLane(
  "a name that has been rolled to one version is rolled to the next, control plane first",
  async ({ cluster }) => {
    const { old, target } = upgradeIn(cluster);
    const control = await cluster.node({ ...old, ...CONTROL_PLANE });
    const worker = await cluster.node(old);
    const patched = old.version.replace(/0$/, "5");
    const first = await begun(cluster, { name: "k8s", target_version: patched });
    await cluster.runCli(["skip", worker]);
    await first.until("upgrade", control);
    await kubelet.restart(cluster.unique(control), { version: patched });
    await first.goOn();
    expect((await first.turn(worker)).end).toBe("finished");
    await (await begun(cluster, { hosts: [{ name: worker }] })).turn(worker);

    expect((await begun(cluster, { name: "k8s", target_version: target })).waves).toEqual([
      [control],
      [worker],
    ]);
  },
);

inLane("a node that has gone back to its old version is not done", async ({ cluster }) => {
  const { old, target } = upgradeIn(cluster);
  const node = await cluster.node(old);
  expect((await rollTo(cluster, target, { name: "k8s" })).end).toBe("finished");
  await kubelet.restart(cluster.unique(node), old);
  expect((await begun(cluster, { name: "k8s", target_version: target })).waves).toEqual([[node]]);
});

inLane(
  "another rke2rN is an upgrade, and is done once whatever the node then reports",
  async ({ cluster }) => {
    const { target } = upgradeIn(cluster);
    const node = await cluster.node({ version: `${target}+rke2r1` });
    const run = await begun(cluster, { target_version: `${target}+rke2r2` });
    expect((await run.turn(node)).end).toBe("finished");
    expect((await begin(cluster, { target_version: `${target}+rke2r2` })).msg).toContain("nothing to do");
    expect((await begun(cluster, { target_version: `${target}+rke2r3` })).waves).toEqual([[node]]);
  },
);

inLane("a node that was done under some tags is not done for a run with others", async ({ cluster }) => {
  const { old, target } = upgradeIn(cluster);
  const node = await cluster.node(old);
  const narrow = { name: "k8s", tags: "--tags node" };
  await rollTo(cluster, target, narrow);
  expect((await begin(cluster, { ...narrow, target_version: target })).msg).toContain("nothing to do");
  expect((await begun(cluster, { name: "k8s", target_version: target })).waves).toEqual([[node]]);
  expect(codesOf(await begin(cluster, { ...narrow, target_version: target, takeover: true }))).toEqual([
    "RollMismatch",
  ]);
});

inLane.for([
  ["the ConfigMap is deleted", (cluster) => cluster.remove(ROLL)],
  ["the ConfigMap is damaged", (cluster) => cluster.patch(ROLL, { data: { roll: '{"version":1,"id":' } })],
  ["the nodes' records are deleted", (cluster) => annotate(cluster, null)],
  ["the nodes' records are damaged", (cluster) => annotate(cluster, "{")],
])(
  "where %s, the rerun goes on, status names what is left, and abort cleans up",
  async ([, harm], { cluster }) => {
    const [done, drained, pending] = await cluster.nodes(3);
    const run = await begun(cluster, { lock_duration: 1 });
    await run.turn(done);
    await run.until("read", drained);
    await harm(cluster);

    await eventually(async () => expect((await rollStatus(cluster)).lock).toBeUndefined());
    const { msg, warnings, nodes } = await rollStatus(cluster);
    expect([msg, ...warnings].join("\n")).toMatch(
      /deleted or damaged[^]*node2: autoscalers[^]*node3: it still has the taint/,
    );
    expect(nodes.slice(0, 2)).toMatchObject([{ phase: "done" }, { phase: "cordoned" }]);
    expect((await begun(cluster, { _ansible_check_mode: true })).waves).toEqual([[drained], [pending]]);

    expect((await cluster.runCli(["abort"])).status).toBe(0);
    expect([await marksOn(cluster), await cluster.isCordoned(drained)]).toEqual([[], false]);
  },
);

inLane("a live run writes back what is deleted under it", async ({ cluster }) => {
  const [first, second] = await cluster.nodes(2);
  const run = await begun(cluster);
  await run.turn(first);
  await run.until("upgrade", second);
  await Promise.all([cluster.remove(ROLL), annotate(cluster, null)]);
  expect((await run.goOn()).msg).toContain("has finished: 2 of 2 nodes done");
  expect(await marksOn(cluster)).toEqual([]);
});

inLane(
  "status, history, the plan and the record agree through a kill, a skip, a pause, an abort and a rerun",
  async ({ cluster }) => {
    const [first, second, third] = await cluster.nodes(3);
    const json = async (...args) => (await cluster.runCli([...args, "-o", "json"])).json();
    const states = async () => [
      (await json("status")).roll.state,
      ...(await json("history")).rolls.map(({ state }) => state),
    ];
    const killed = await begun(cluster, { name: "march", lock_duration: 1 });
    await killed.turn(first);
    await killed.until("read", second);
    await eventually(async () => expect(await states()).toEqual(["failed", "failed"]));
    expect((await cluster.runCli(["status", "--watch"])).status).toBe(1);
    expect((await json("plan")).waves).toEqual([[second], [third]]);

    await cluster.runCli(["skip", third]);
    expect((await json("plan")).waves).toEqual([[second]]);
    expect((await cluster.runCli(["skip", "--undo", second])).status).toBe(2);
    await cluster.runCli(["skip", "--undo", third]);
    expect((await phasesOf(cluster))[third]).toBe("pending");

    const resumedAt = new Date().toISOString();
    const resumed = await begun(cluster, { name: "march" });
    await resumed.turn(second);
    expect((await json("report")).nodes[1].times.cordoned > resumedAt).toBe(true);
    await cluster.runCli(["pause"]);
    await resumed.turn(third);
    await cluster.runCli(["resume"]);
    expect([await states(), await taintedNodes(cluster)]).toEqual([["paused", "paused"], []]);

    await cluster.runCli(["abort"]);
    const last = await begun(cluster, { name: "march" });
    expect(last.waves).toEqual([[third]]);
    await last.turn(third);
    expect(await states()).toEqual(["finished", "finished", "aborted"]);
  },
);

inLane(
  "a worker does not get a new minor version before the control plane, whatever a play's order",
  async ({ cluster }) => {
    const { old, target } = upgradeIn(cluster);
    const [worker, control] = [await cluster.node(old), await cluster.node({ ...old, ...CONTROL_PLANE })];
    const hosts = [worker, control].map((name, batch) => ({ name, play: 0, batch }));
    expect(codesOf(await begin(cluster, { hosts, target_version: target }))).toEqual(["VersionSkew"]);
  },
);

inLane("a check does not promise the end of a roll that a Job may stop", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  await cluster.job({ on: node, name: "import", spec: { backoffLimit: 0 } });
  const run = await begun(cluster, { _ansible_check_mode: true });
  await run.turn(...run.waves[0]);
  expect((await run.turn(...run.waves[1])).msg).toContain(
    `would finish unless ${cluster.namespace}/import is still running`,
  );
});

inLane("a check has doubts of an accepted blocker, and none of a consent", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  await cluster.job({ on: node, name: "import", spec: { backoffLimit: 0 } });
  const endOf = async (...accept) => {
    const run = await begun(cluster, { _ansible_check_mode: true, accept });
    await run.turn(...run.waves[0]);
    return (await run.turn(...run.waves[1])).msg;
  };
  expect(await endOf("JobInterrupted")).toContain("would finish, and nothing was changed");

  await cluster.budget(await cluster.statefulSet(), { minAvailable: 1 });
  expect(await endOf("JobInterrupted", "BudgetNeverAllows")).toContain("unless it stops at an accepted");
});

const blocksUntilDrained = {
  "a finished Job's pod": async (cluster, on, labels) => {
    const podSpec = { nodeName: cluster.unique(on) };
    const job = await cluster.job({ podSpec, labels, finishes: { phase: "Succeeded" }, wait: false });
    await cluster.waitFor(job, ({ status }) => status.succeeded);
  },
  "an unready pod": async (cluster, on) =>
    cluster.behave(
      (await cluster.list("Pod")).find(({ spec }) => spec.nodeName.startsWith(on)),
      { state: "unready" },
    ),
};

for (const [cause, bringAbout] of Object.entries(blocksUntilDrained))
  inLane(
    `a check, like the roll, gets past a budget that ${cause} on an earlier node blocks`,
    async ({ cluster }) => {
      const nodes = await cluster.nodes(3);
      const labels = { tier: "shop" };
      const apart = [{ labelSelector: { matchLabels: labels }, topologyKey: "kubernetes.io/hostname" }];
      const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } };
      await cluster.deployment({ replicas: 3, labels, podSpec: { affinity } });
      await cluster.node();
      const spec = { maxUnavailable: 1, selector: { matchLabels: labels } };
      await bringAbout(cluster, nodes[0], labels);
      const budget = await cluster.create({ kind: "PodDisruptionBudget", metadata: { name: "keep" }, spec });
      await cluster.waitFor(budget, ({ status }) => status.conditions?.[0]?.status === "False");

      for (const _ansible_check_mode of [true, false]) {
        const run = await begun(cluster, { _ansible_check_mode });
        for (const wave of run.waves) expect(await run.turn(...wave)).toMatchObject({ failed: false });
      }
    },
  );

inLane("a roll that has stopped names the node that it leaves cordoned", async ({ cluster }) => {
  const [first] = await cluster.nodes(2);
  const run = await begun(cluster);
  await run.until("upgrade", first);

  const { text } = await run.goOn("", { error: { task: "reboot", error: "it failed" } });

  expect(text).toMatch(/So far: 0 of 2 nodes done; node1\S* stays cordoned$/);
});

inLane(
  "the plan and a check both refuse to go on past a node that the roll has broken",
  async ({ cluster }) => {
    const [first] = await cluster.nodes(3);
    await (await begun(cluster, { lock_duration: 1 })).turn(first);
    await kubelet.kill(cluster.unique(first));
    await eventually(async () => expect((await rollStatus(cluster)).lock).toBeUndefined());

    const plan = (await cluster.runCli(["plan", "-o", "json"])).json();
    const check = await begin(cluster, { _ansible_check_mode: true });

    expect([plan.feasible, codesOf(plan), codesOf(check)]).toEqual([
      false,
      ["NodeNotReady"],
      ["NodeNotReady"],
    ]);
  },
);

inLane(
  "a skipped node that stays cordoned is named by status and the plan, with a way on",
  async ({ cluster }) => {
    const [first] = await cluster.nodes(2);
    await (await begun(cluster, { lock_duration: 1 })).until("upgrade", first);
    await eventually(async () => expect((await rollStatus(cluster)).lock).toBeUndefined());
    await Promise.all([cluster.runCli(["skip", first]), cluster.runCli(["pause"])]);

    const { msg, warnings } = await rollStatus(cluster);
    const plan = (await cluster.runCli(["plan", "-o", "json"])).json();

    expect(msg).toMatch(/has failed.*; it is paused; skipped: node1/);
    expect(warnings.join()).toMatch(/node1: autoscalers .* Remedy: run slipway skip --undo node1/);
    expect(plan.warnings.join()).toContain("node1: it stays cordoned");

    await cluster.runCli(["resume"]);
    const rest = await begun(cluster);
    for (const wave of rest.waves) await rest.turn(...wave);
    const ended = await rollStatus(cluster);
    expect(ended.roll.state).toBe("finished");
    expect(ended.warnings.join()).toMatch(
      /node1: autoscalers .* Remedy: upgrade it in a roll with another name/,
    );
  },
);

inLane("a bad setting is named as the role's variable", async ({ cluster }) => {
  const [name] = await cluster.nodes(1);
  const { msg } = await begin(cluster, {
    hosts: [{ name, max_unavailable: "abc" }],
    drain: { surge: "abc" },
  });
  expect(msg).toMatch(/slipway_drain\.surge must be/);
  expect(msg).toMatch(/slipway_max_unavailable must be/);
});

inLane("a check's diff cordons each node once", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  const { diff } = await (
    await begun(cluster, { _ansible_check_mode: true, _ansible_diff: true })
  ).turn(node);
  expect(diff).toEqual({ before: "node node1: schedulable\n", after: "node node1: cordoned\n" });
});

inLane("abort --all frees a verified node of an earlier cordon and of its holds", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  await cluster.runCli(["cordon", node]);
  const run = await begun(cluster, { hooks: ["after_uncordon"], canary: node });
  await run.until("after_uncordon", node);

  await cluster.runCli(["abort", "--all"]);

  expect([await marksOn(cluster), await cluster.isCordoned(node)]).toEqual([[], false]);
});
