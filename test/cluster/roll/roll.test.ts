import { anyEviction, eventually, expect, kubelet, test } from "../../support/index.ts";
import { codesOf } from "../../support/results.ts";
import { begin, begun, rollStatus, statesOf, upgradeIn } from "../../support/roll.ts";

const HOLD = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

test("a second roll is locked out and told by whom, until the lock expires; the first is then fenced off", async ({
  cluster,
}) => {
  const node = await cluster.node();
  const first = await begun(cluster, { lock_duration: 3 });
  const { holderIdentity } = (await cluster.get(["Lease", "slipway-roll", "kube-system"])).spec;
  await cluster.patch(["Lease", "slipway-roll", "kube-system"], { spec: { leaseDurationSeconds: 600 } });

  expect(await begin(cluster)).toMatchObject({
    failed: true,
    changed: false,
    findings: [{ code: "RollLocked", message: expect.stringContaining(holderIdentity) }],
  });

  await cluster.patch(["Lease", "slipway-roll", "kube-system"], { spec: { leaseDurationSeconds: 1 } });
  await eventually(async () => expect((await begin(cluster)).msg).toContain("resuming"));
  expect(codesOf(await first("cordon", node))).toEqual(["RollLocked"]);
  expect(await cluster.isCordoned(node)).toBe(false);
  expect((await rollStatus(cluster)).lock.holder).not.toBe(holderIdentity);
});

test("of rolls that begin at the same moment, one gets the lock", async ({ cluster }) => {
  await cluster.node();

  const results = await Promise.all([1, 2, 3].map(() => begin(cluster)));

  expect(results.map(({ failed }) => failed).sort()).toEqual([false, true, true]);
});

test("a long step renews the lock, and stops when the roll is aborted", async ({ cluster, proxy }) => {
  const [node] = await cluster.nodes(2);
  await cluster.budget(await cluster.deployment({ on: node }), { maxUnavailable: 0 });
  const step = await begun(cluster, {
    accept: ["BudgetNeverAllows"],
    lock_duration: 1,
    kubeconfig: proxy.kubeconfig,
  });
  await step("cordon", node);

  const drain = step("drain", node);
  await proxy.waitFor(anyEviction);
  const renewals = () =>
    proxy.requests.filter(({ method, path }) => method === "PATCH" && path.includes("/leases/")).length;
  const before = renewals();
  await eventually(() => expect(renewals()).toBeGreaterThan(before + 1));
  await cluster.runCli(["abort"]);

  expect(codesOf(await drain)).toEqual(["RollLocked"]);
  expect(await cluster.isCordoned(node)).toBe(false);
});

test("each step is idempotent, and an unfinished roll refuses another target", async ({ cluster }) => {
  const { old, target } = upgradeIn(cluster);
  const node = await cluster.node(old);
  await cluster.patch(["Node", node], { metadata: { annotations: { [HOLD]: "false" } } });
  const hold = async () => (await cluster.get(["Node", node])).metadata.annotations[HOLD];
  const step = await begun(cluster, { target_version: target });
  const twice = async (name: string) => [(await step(name, node)).changed, await step(name, node)];
  const once = [true, expect.objectContaining({ changed: false, failed: false })];

  expect(await twice("cordon")).toEqual(once);
  expect(await hold()).toBe("true");
  expect((await begin(cluster, { target_version: "1.99", takeover: true })).msg).toContain(
    `has the target ${target}`,
  );
  expect(await twice("upgrade")).toEqual(once);
  await kubelet.restart(node, { version: target });
  expect(await twice("verify")).toEqual(once);
  expect(await twice("settle")).toEqual(once);
  expect(await hold()).toBe("false");
});

test("the step drain gives its pods and a diff, as the drain module does", async ({ cluster }) => {
  const [node] = await cluster.nodes(2);
  const [pod] = await cluster.podsOf(await cluster.deployment({ on: node }));
  const step = await begun(cluster, { _ansible_diff: true });
  await step("cordon", node);

  const { pods, diff } = await step("drain", node);
  expect([pods, diff.before]).toMatchObject([
    [{ name: pod!.metadata.name, outcome: "evicted" }],
    expect.stringContaining(pod!.metadata.name),
  ]);
});

test("a node that comes back at the wrong version stays cordoned", async ({ cluster }) => {
  const { old, target } = upgradeIn(cluster);
  const node = await cluster.node(old);
  const step = await begun(cluster, { target_version: target, timeout: 4 });
  await step("cordon", node);
  await step("upgrade", node);

  expect(codesOf(await step("verify", node))).toEqual(["WrongVersion"]);
  expect(codesOf(await step("settle", node))).toEqual(["NodeUnfinished"]);
  expect(await statesOf(cluster)).toEqual([`${old.version} cordoned`]);
  expect((await rollStatus(cluster)).lock).toBeUndefined();

  await cluster.runCli(["uncordon", node]);
  expect((await cluster.get(["Node", node])).metadata.annotations).not.toHaveProperty([HOLD]);
});

test("an upgrade does not begin on a node that a pod has come to since the drain", async ({ cluster }) => {
  const node = await cluster.node();
  const step = await begun(cluster);
  await step("cordon", node);
  await cluster.pod({ on: node });

  expect(codesOf(await step("upgrade", node))).toEqual(["PodRemains"]);
});

test("no more nodes go out than allowed, counting one that has died since the roll began", async ({
  cluster,
}) => {
  const [a, b, c] = await cluster.nodes(3);
  const step = await begun(cluster, { max_unavailable: 2 });
  await step("cordon", a);
  await kubelet.kill(c);

  expect(codesOf(await step("cordon", b))).toEqual(["NodeNotReady", "NodeUnfinished"]);
  expect(await cluster.isCordoned(b)).toBe(false);
  expect(codesOf(await begin(cluster, { hosts: [{ name: b }] }))).toEqual(["NodeUnfinished"]);
});

test("abort lifts the roll's cordons and surges, but not an admin's nor one over an unverified upgrade", async ({
  cluster,
  proxy,
}) => {
  const [drained, upgrading, admins, manual] = await cluster.nodes(5);
  const api = await cluster.deployment({ on: drained });
  await Promise.all([cluster.cordon(admins), cluster.runCli(["cordon", manual])]);
  const step = await begun(cluster, {
    max_unavailable: 3,
    drain: { surge: true },
    kubeconfig: proxy.kubeconfig,
  });
  await step("cordon", drained, upgrading, admins);
  await step("upgrade", upgrading);
  const drain = step("drain", drained);
  proxy.after(
    ({ method, path }) => method === "PATCH" && path.includes("/pods/"),
    () => drain.kill(),
  );
  await drain.catch(() => undefined);
  expect((await cluster.runCli(["status"])).stdout).toMatch(
    /node2 +upgrading +Ready, cordoned[^]*is surged from 1 to 2 for node1/,
  );

  cluster.audit.mark();
  expect((await cluster.runCli(["abort", "--dry-run", "-o", "json"])).json()).toMatchObject({
    changed: true,
    msg: expect.stringContaining("would be aborted; would uncordon node1; would take back 1 surge"),
  });
  expect(await cluster.audit.writes()).toEqual([]);
  const result = (await cluster.runCli(["abort", "-o", "json"])).json();

  const cordons = () =>
    Promise.all([drained, upgrading, admins, manual].map((node) => cluster.isCordoned(node)));
  expect(await cordons()).toEqual([false, true, true, true]);
  expect(codesOf(result, "warning")).toEqual(["ForeignCordon", "NodeUnfinished", "NodeUnfinished"]);
  await cluster.settled(api);
  expect((await cluster.runModule("roll", { step: "abort" })).changed).toBe(false);
  await cluster.runCli(["abort", "--all"]);
  expect(await cordons()).toEqual([false, true, true, false]);
  expect((await begin(cluster)).waves[0]).toEqual([upgrading]);
});

test("a node that vanishes is NodeGone, at its step and at the rerun, until it leaves the inventory", async ({
  cluster,
}) => {
  const [gone, other] = await cluster.nodes(2);
  const step = await begun(cluster);
  await step("cordon", gone);
  await kubelet.kill(gone);
  await cluster.remove(["Node", gone]);

  for (const name of ["drain", "verify", "settle"])
    expect(codesOf(await step(name, gone))).toEqual(["NodeGone"]);
  expect(codesOf(await begin(cluster))).toEqual(["NodeGone"]);
  expect((await begin(cluster, { hosts: [{ name: other }] })).waves).toEqual([[other]]);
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
  const step = await begun(cluster, { accept: ["BudgetNeverAllows"], timeout: 3, drain: { surge: false } });
  await step("cordon", node);

  expect(await step("drain", node)).toMatchObject({
    failed: true,
    msg: expect.stringContaining("timed out after 3 s"),
    findings: [{ remedy: expect.stringContaining("set slipway_drain.surge: true") }],
  });
  expect((await rollStatus(cluster)).msg).toContain("to give up, run slipway abort");
});
