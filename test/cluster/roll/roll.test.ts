import { anyEviction, eventually, expect, kubelet, test } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { codesOf } from "../../support/results.ts";
import { rollStatus, statesOf, upgradeIn } from "../../support/roll.ts";
import { begin, begun, Run } from "../../support/run.ts";

const HOLD = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const LEASE = ["Lease", "slipway-roll", "kube-system"] as [string, string, string];
/** A pod that its budget never lets go. */
const STUCK = { accept: ["BudgetNeverAllows"], drain: { surge: false } };

inLane(
  "a second roll is locked out and told by whom, until the lock expires; the first is then fenced off",
  async ({ cluster }) => {
    const node = await cluster.node();
    const first = await begun(cluster, { lock_duration: 600 });
    const { holderIdentity } = (await cluster.get(LEASE)).spec;

    expect(await begin(cluster)).toMatchObject({
      failed: true,
      changed: false,
      findings: [{ code: "RollLocked", message: expect.stringContaining(holderIdentity) }],
    });

    await cluster.patch(LEASE, { spec: { leaseDurationSeconds: 1 } });
    await eventually(async () => expect((await begin(cluster)).text).toContain("resuming"));
    expect(codesOf(await first.turn(node))).toEqual(["RollLocked"]);
    expect(await cluster.isCordoned(node)).toBe(false);
    expect((await rollStatus(cluster)).lock.holder).not.toBe(holderIdentity);
  },
);

inLane("of rolls that begin at the same moment, one gets the lock", async ({ cluster }) => {
  await cluster.node();
  const results = await Promise.all([1, 2, 3].map(() => begin(cluster)));
  expect(results.map(({ failed }) => failed).sort()).toEqual([false, true, true]);
});

inLane("a long step renews the lock, and stops when the roll is aborted", async ({ cluster, proxy }) => {
  const [node] = await cluster.nodes(2);
  await cluster.budget(await cluster.deployment({ on: node }), { minAvailable: 1 });
  const run = await begun(cluster, { ...STUCK, lock_duration: 1, kubeconfig: proxy.kubeconfig });
  const turn = run.turn(node);
  await proxy.waitFor(anyEviction);
  const renewals = () =>
    proxy.requests.filter(({ method, path }) => method === "PATCH" && path.includes("/leases/")).length;
  const before = renewals();
  await eventually(() => expect(renewals()).toBeGreaterThan(before + 1));

  await cluster.runCli(["abort"]);
  expect(codesOf(await turn)).toContain("RollLocked");
  expect(await cluster.isCordoned(node)).toBe(false);
  expect((await rollStatus(cluster)).roll.state).toBe("aborted");
});

inLane(
  "autoscalers are held off until the wave has settled, and an unfinished roll refuses another target",
  async ({ cluster }) => {
    const { old, target } = upgradeIn(cluster);
    const node = await cluster.node(old);
    await cluster.patch(["Node", node], { metadata: { annotations: { [HOLD]: "false" } } });
    const hold = async () => (await cluster.get(["Node", node])).metadata.annotations[HOLD];
    const run = await begun(cluster, { target_version: target, hooks: ["after_uncordon"] });

    await run.until("upgrade", node);
    expect(await hold()).toBe("true");
    expect((await begin(cluster, { target_version: "1.99", takeover: true })).msg).toContain(
      `has the target ${target}`,
    );
    await kubelet.restart(cluster.unique(node), { version: target });
    await run.goOn("after_uncordon");
    expect([await cluster.isCordoned(node), await hold()]).toEqual([false, "true"]);
    expect((await run.goOn()).msg).toMatch(`has finished: 1 of 1 node done, at ${target}, in `);
    expect(await hold()).toBe("false");
  },
);

inLane("an upgrade does not begin on a node that a pod has come to since the drain", async ({ cluster }) => {
  const node = await cluster.node();
  const run = await begun(cluster);
  await run.until("read", node);
  await cluster.pod({ on: node });
  expect(codesOf(await run.goOn())).toEqual(["PodRemains"]);
  expect(run.orders).not.toContain(`upgrade:${node}`);
});

inLane(
  "no more nodes go out than allowed, counting one that has died since the roll began",
  async ({ cluster }) => {
    const [a, b, c, d] = await cluster.nodes(4);
    const run = await begun(cluster, { max_unavailable: 2 });
    await kubelet.kill(cluster.unique(d));
    expect(codesOf(await run.turn(a, b))).toEqual(["NodeNotReady"]);
    expect(await cluster.isCordoned(b)).toBe(false);

    await (await begun(cluster, { max_unavailable: 2, hosts: [{ name: a }] })).until("upgrade", a);
    expect(codesOf(await begin(cluster, { hosts: [{ name: c }], takeover: true }), "error")).toContain(
      "NodeUnfinished",
    );
  },
);

inLane(
  "abort lifts the roll's cordons and surges, but not an admin's nor one over an unverified upgrade",
  async ({ cluster, proxy }) => {
    const [drained, upgrading, admins, manual] = await cluster.nodes(5);
    await Promise.all([cluster.cordon(admins), cluster.runCli(["cordon", manual])]);
    await (await begun(cluster, { hosts: [{ name: upgrading }] })).until("upgrade", upgrading);
    const api = await cluster.deployment({ on: drained });
    const hosts = [{ name: drained }, { name: admins }];
    const run = await begun(cluster, {
      hosts,
      takeover: true,
      max_unavailable: 3,
      kubeconfig: proxy.kubeconfig,
    });
    proxy.after(
      ({ method, path }) => method === "PATCH" && path.includes("/pods/"),
      () => run.call!.kill(),
    );
    await run.turn(drained, admins).catch(() => undefined);
    expect((await cluster.runCli(["status"])).stdout).toMatch(
      /node2 +upgrading +Ready, cordoned[^]*is surged.* for node1/,
    );

    cluster.audit.mark();
    expect((await cluster.runCli(["abort", "--dry-run", "-o", "json"])).json()).toMatchObject({
      changed: true,
      msg: expect.stringContaining(
        "would be aborted; node1 would be uncordoned; 1 surge would be taken back",
      ),
    });
    expect(await cluster.audit.writes()).toEqual([]);

    const result = (await cluster.runCli(["abort", "-o", "json"])).json();
    const cordons = () =>
      Promise.all([drained, upgrading, admins, manual].map((node) => cluster.isCordoned(node)));
    expect(await cordons()).toEqual([false, true, true, true]);
    expect(codesOf(result, "warning")).toEqual(["ForeignCordon", "NodeUnfinished", "NodeUnfinished"]);
    await cluster.settled(api);
    expect((await rollStatus(cluster)).surges).toEqual([]);
    expect((await cluster.runModule("roll", { step: "abort" })).changed).toBe(false);

    await cluster.runCli(["abort", "--all"]);
    expect(await cordons()).toEqual([false, true, true, false]);
    expect((await begun(cluster)).waves[0]).toEqual([upgrading]);
  },
);

inLane(
  "a node that vanishes is NodeGone, in its turn and at the rerun, until it leaves the inventory",
  async ({ cluster }) => {
    const [gone, other] = await cluster.nodes(2);
    const run = await begun(cluster);
    await run.until("upgrade", gone);
    await kubelet.kill(cluster.unique(gone));
    await cluster.remove(["Node", gone]);

    expect(codesOf(await run.goOn())).toEqual(["NodeGone"]);
    expect(codesOf(await begin(cluster))).toEqual(["NodeGone"]);
    expect((await begun(cluster, { hosts: [{ name: other }] })).waves).toEqual([[other]]);
  },
);

inLane("a node that is done stays so if an autoscaler then removes it", async ({ cluster }) => {
  const [first, second, third] = await cluster.nodes(3);
  const run = await begun(cluster);
  await run.turn(first);
  await cluster.patch(["Node", first], {
    spec: { taints: [{ key: "karpenter.sh/disrupted", effect: "NoSchedule" }] },
  });
  await kubelet.kill(cluster.unique(first));
  expect(await run.turn(second)).toMatchObject({ failed: false });
  await cluster.remove(["Node", first]);
  expect((await (await begun(cluster, { takeover: true })).turn(third)).msg).toContain(
    "finished: 3 of 3 nodes done",
  );
});

test("a node that comes back at the wrong version stays cordoned", async ({ cluster }) => {
  const { old, target } = upgradeIn(cluster);
  const node = await cluster.node(old);
  const run = await begun(cluster, { target_version: target, timeout: 4 });
  expect(codesOf(await run.turn(node))).toEqual(["WrongVersion"]);
  expect(await statesOf(cluster)).toEqual([`${old.version} cordoned`]);
  expect((await rollStatus(cluster)).lock).toBeUndefined();

  await cluster.runCli(["uncordon", node]);
  expect((await cluster.get(["Node", node])).metadata.annotations).not.toHaveProperty([HOLD]);
  expect((await rollStatus(cluster)).warnings.join()).not.toContain("autoscalers");
});

test("an account that lacks a permission of the roll is refused before any write", async ({ cluster }) => {
  await cluster.node();
  const { kubeconfig } = await cluster.account([
    { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch", "patch"] },
  ]);
  const { msg } = await begin(cluster, { kubeconfig });
  expect(msg).toContain("may not create pods/eviction");
  expect(await cluster.audit.writes()).toEqual([]);
});

test("the roll's timeout limits a drain that has none of its own", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  await cluster.budget(await cluster.deployment({ on: node }), { minAvailable: 1 });
  const run = await new Run(cluster, { ...STUCK, timeout: 3 }).begin();
  expect(await run.turn(node)).toMatchObject({
    failed: true,
    msg: expect.stringMatching(/timed out after 3 s|no progress/),
    findings: [{ remedy: expect.stringContaining("set slipway_drain.surge: true") }],
  });
  expect((await rollStatus(cluster)).msg).toContain("to give up, run slipway abort");
});
