import { expect, test } from "../../support/index.ts";

const CORDON = "slipway.k8s/cordon";

test.concurrent("cordon and uncordon are each checked, applied, and applied again", async ({ cluster }) => {
  const node = await cluster.node();
  for (const schedulable of [false, true]) {
    const args = { node, schedulable };
    cluster.audit.mark();
    const checked = await cluster.runModule("manage_node", args, { check: true, diff: true });
    expect(checked).toMatchObject({ changed: true, failed: false });
    expect(checked.diff.after).toBe(`node ${node}: ${schedulable ? "schedulable" : "cordoned"}\n`);
    expect(await cluster.audit.writes()).toEqual([]);

    expect(await cluster.runModule("manage_node", args)).toMatchObject({
      changed: true,
      state: "present",
      module_results: { returncode: 0, nodes: [{ name: node, schedulable }] },
    });
    const { metadata, spec } = await cluster.get(["Node", node]);
    expect([spec.unschedulable, CORDON in metadata.annotations]).toEqual([
      !schedulable || undefined,
      !schedulable,
    ]);
    expect(await cluster.runModule("manage_node", args)).toMatchObject({ changed: false, failed: false });
  }
});

test.concurrent("owned_only lifts our cordon and leaves an admin's earlier one", async ({ cluster }) => {
  const [ours, theirs] = await cluster.nodes(2);
  await cluster.kubectl(["cordon", theirs]);
  await cluster.runModule("manage_node", { selector: cluster.nodeSelector, schedulable: false });

  const result = await cluster.runModule("manage_node", {
    node: [ours, theirs],
    schedulable: true,
    owned_only: true,
  });

  expect(result.msg).toContain(`node ${theirs} stays unschedulable`);
  expect(result.findings).toMatchObject([{ code: "ForeignCordon", object: { name: theirs } }]);
  expect([await cluster.isCordoned(ours), await cluster.isCordoned(theirs)]).toEqual([false, true]);
});

test.concurrent(
  "an admin's cordon stays although an old annotation of ours is beside it",
  async ({ cluster }) => {
    const node = await cluster.node();
    await cluster.runCli(["cordon", node]);
    await cluster.kubectl(["uncordon", node]);
    await cluster.kubectl(["cordon", node]);
    expect((await cluster.get(["Node", node])).metadata.annotations).toHaveProperty([CORDON]);

    const result = await cluster.runModule("manage_node", { node, schedulable: true, owned_only: true });

    expect(result.changed).toBe(false);
    expect(await cluster.isCordoned(node)).toBe(true);
  },
);

test.concurrent("list_pods returns whole pods by node", async ({ cluster }) => {
  const node = await cluster.node();
  await cluster.pod({ on: node, name: "web", labels: { app: "web" } });
  await cluster.pod({ on: node, name: "db" });

  const result = await cluster.runModule("manage_node", { node, list_pods: "yes", pod_selector: "app=web" });

  expect(result.changed).toBe(false);
  expect(result.module_results.nodes).toMatchObject({ [node]: [{ kind: "Pod", metadata: { name: "web" } }] });
});

test.concurrent(
  "evacuate drains; dry_run does not, and a grace period of 0 is no kill",
  async ({ cluster }) => {
    const node = await cluster.node();
    await cluster.pod({ on: node });
    const args = { node, evacuate: true, force: true, grace_period: 0 };

    const dry = await cluster.runModule("manage_node", { ...args, dry_run: true });
    expect(dry.pods).toMatchObject([{ outcome: "would_evict" }]);
    expect(await cluster.audit.writes()).toEqual([]);

    const real = await cluster.runModule("manage_node", args);
    expect(real.module_results.nodes).toEqual([{ name: node, schedulable: false }]);
    expect(await cluster.podsOn(node)).toEqual([]);
    const [eviction] = await cluster.audit.evictions();
    expect(eviction!.body!.deleteOptions).not.toHaveProperty("gracePeriodSeconds");
  },
);

test.concurrent(
  "one unknown node leaves the others untouched, and the nearest name is offered",
  async ({ cluster }) => {
    const node = await cluster.node();

    const { status, stderr } = await cluster.runCli(["cordon", node, `${node}x`]);

    expect([status, stderr]).toEqual([2, expect.stringContaining(`did you mean ${node}?`)]);
    expect(await cluster.audit.writes()).toEqual([]);
  },
);

test.concurrent(
  "a node is found by hostname label or address in any case, unless two match",
  async ({ cluster }) => {
    const [label, twin] = [cluster.unique("rack7"), cluster.unique("twin")];
    const node = await cluster.node({ labels: { "kubernetes.io/hostname": label } });
    await cluster.nodes(2, { labels: { "kubernetes.io/hostname": twin } });
    const { address } = (await cluster.get(["Node", node])).status.addresses.find(
      ({ type }: any) => type === "InternalIP",
    );

    for (const name of [node.toUpperCase(), label.toUpperCase(), address]) {
      const result = await cluster.runModule(
        "manage_node",
        { node: name, schedulable: false },
        { check: true },
      );
      expect(result.module_results.nodes).toEqual([{ name: node, schedulable: false }]);
    }
    expect((await cluster.runModule("manage_node", { node: twin, schedulable: false })).msg).toContain(
      "is ambiguous",
    );
    expect(await cluster.audit.writes()).toEqual([]);
  },
);
