import { load } from "js-yaml";
import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { expect, temporaryFile, test } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { shippedAccount } from "../../support/rbac.ts";
import { rollStatus, statesOf, upgradeIn } from "../../support/roll.ts";

inLane(
  "five blockers on five nodes are all named by one check, and stop the real run before any write",
  async ({ cluster }) => {
    const { tasks, log } = upgradeIn(cluster);
    const [a, b, c, d, e] = await cluster.nodes(5);
    const [single, doubled] = await Promise.all([
      cluster.deployment({ on: a }),
      cluster.deployment({ on: b, replicas: 2 }),
      cluster.pod({ on: c }),
      cluster.deployment({ on: d, volumes: [{ name: "scratch", emptyDir: {} }] }),
    ]);
    const pinned = await cluster.deployment({
      replicas: 2,
      podSpec: { nodeSelector: { "kubernetes.io/hostname": e } },
    });
    await cluster.budget(pinned, { minAvailable: 1 });
    await cluster.budget(single, { maxUnavailable: 0 });
    await Promise.all([
      cluster.budget(doubled, { minAvailable: 1 }),
      cluster.budget(doubled, { maxUnavailable: 1 }),
    ]);

    for (const check of [true, false]) {
      const { status, output } = await cluster.runPlaybook({ tasks, check });
      expect(status).toBe(2);
      const planted = {
        BudgetNeverAllows: a,
        BudgetOverlap: b,
        UnmanagedPod: c,
        LocalData: d,
        PinnedToNode: e,
      };
      for (const [code, node] of Object.entries(planted))
        expect(output).toMatch(new RegExp(`${code}: [^:]* on ${node}`));
    }
    expect([await cluster.audit.writes(), log()]).toEqual([[], []]);
  },
);

inLane("bad variables stop the playbook before any write", async ({ cluster }) => {
  const { tasks } = upgradeIn(cluster);
  await cluster.node();
  const cases: [object, string][] = [
    [{ slipway_upgrade_tasks: "upgrad.yml" }, "there is no file upgrad.yml"],
    [{ slipway_upgrade_tasks: temporaryFile("empty.yml", []) }, "slipway_upgrade_tasks must name a file"],
    [
      { slipway_upgrade_tasks: temporaryFile("typo.yml", [{ "ansible.builtin.comand": "true" }]) },
      "ansible.builtin.comand",
    ],
    [{ slipway_drain: { force: true } }, "did you mean delete_options.force?"],
    [{ slipway_target_verison: "1.34" }, "did you mean slipway_target_version?"],
    [{ slipway_dry_run: true }, "unknown variable slipway_dry_run"],
    [{ slipway_hosts: "wrokers" }, "No host of the inventory matches"],
  ];

  const runs = await Promise.all(cases.map(([vars]) => cluster.runPlaybook({ tasks, vars })));

  expect(runs.map(({ status, output }) => [status !== 0, output])).toEqual(
    cases.map(([, words]) => [true, expect.stringContaining(words)]),
  );
  expect(await cluster.audit.writes()).toEqual([]);
});

test("a roll is checked by a read-only account, run by the least account, and then has nothing to do", async ({
  cluster,
}) => {
  const { old, target, tasks, note, log } = upgradeIn(cluster);
  await cluster.nodes(3, old);
  const [web, api, db] = await Promise.all([
    cluster.deployment({ name: "web", replicas: 4 }),
    cluster.deployment({ name: "api" }),
    cluster.statefulSet({ name: "db", replicas: 2, storage: true }),
    cluster.daemonSet(),
  ]);
  await Promise.all([
    cluster.budget(web, { maxUnavailable: 1 }),
    cluster.budget(api, { minAvailable: 1 }),
    cluster.budget(db, { minAvailable: 1 }),
  ]);
  const [reader, roller] = [await shippedAccount(cluster, "plan"), await shippedAccount(cluster, "roll")];
  const handlers = temporaryFile("handlers.yml", [{ ...tasks[1], name: "Restart the kubelet" }]);
  const run = (kubeconfig: string, ...args: string[]) =>
    cluster.runPlaybook({
      tasks: [
        {
          ...note("{{ slipway_node.name }}"),
          notify: "Restart the kubelet",
          check_mode: false,
          tags: "always",
        },
      ],
      vars: {
        slipway_kubeconfig: basename(kubeconfig),
        slipway_target_version: target,
        slipway_upgrade_handlers: handlers,
        slipway_drain: { surge: true },
      },
      cwd: dirname(kubeconfig),
      args,
    });
  const watcher = await cluster.watch();

  const checked = await run(reader.kubeconfig, "--check", "--diff");
  expect(checked.status, checked.output).toBe(0);
  expect(checked.output).toMatch(/^- {2}pod .*\/web-/m);
  expect([await cluster.audit.writes(), log()]).toEqual([[], []]);

  const real = await run(roller.kubeconfig);
  expect(real.status, real.output).toBe(0);
  expect(real.output).not.toMatch(/Forbidden|DEPRECATION/);
  expect(await statesOf(cluster)).toEqual([target, target, target]);
  expect(log().sort()).toEqual(["node1", "node2", "node3"]);
  const seen = await watcher.seen();
  expect([seen.breaches, seen.maxNodesOut, seen.minReady(web), seen.minReady(api)]).toEqual([[], 1, 3, 1]);
  expect(await rollStatus(cluster)).toMatchObject({ roll: { state: "finished", target } });
  const events = await cluster.list("Event", {
    namespace: "default",
    fields: "involvedObject.name=node1,source=slipway",
  });
  expect(events.map(({ reason }) => reason)).toEqual(
    expect.arrayContaining(["Cordoned", "UpgradeStarted", "Upgraded"]),
  );

  cluster.audit.mark();
  const again = await run(roller.kubeconfig);
  expect([again.status, again.output]).toEqual([0, expect.stringContaining("nothing to do")]);
  expect(await cluster.audit.writes()).toEqual([]);
});

test("a wave larger than forks is cordoned whole, and --limit is honoured", async ({ cluster }) => {
  const { old, target, tasks, log } = upgradeIn(cluster);
  const nodes = await cluster.nodes(6, old);
  await cluster.budget(await cluster.deployment({ replicas: 8 }), { maxUnavailable: 2 });
  const watcher = await cluster.watch();

  const args = ["--forks", "2", "--limit", "node1,node2,node3,node4", "-e", "slipway_max_unavailable=3"];
  const { status, output } = await cluster.runPlaybook({ tasks, args });

  expect(status, output).toBe(0);
  expect(await statesOf(cluster)).toEqual([target, target, target, target, old.version, old.version]);
  expect(log().sort()).toEqual(nodes.slice(0, 4));
  const seen = await watcher.seen();
  expect([seen.breaches, seen.maxNodesOut]).toEqual([[], 3]);
  const writes = await cluster.audit.writes();
  expect(
    writes.filter(({ resource, name }) => resource === "nodes" && nodes.slice(4).includes(name!)),
  ).toEqual([]);
  const story = writes.flatMap(({ resource, body }) =>
    resource === "pods/eviction" ? "e" : body?.spec?.unschedulable ? "C" : [],
  );
  expect(story.join("")).toMatch(/^Ce*CCCe+$/);
});

test("the role runs in a play of one's own, finds nodes by other names, and leaves an admin's cordon", async ({
  cluster,
}) => {
  const { old, target, tasks, log } = upgradeIn(cluster);
  const [a, b] = await cluster.nodes(2, old);
  await cluster.cordon(b);
  const hosts = { NODE1: cluster.hostVars(a), second: { ...cluster.hostVars(b), slipway_node_name: b } };
  const play = {
    hosts: "nodes",
    serial: 1,
    gather_facts: false,
    module_defaults: { "group/slipway.k8s.k8s": { kubeconfig: cluster.kubeconfig } },
    roles: ["slipway.k8s.node_upgrade"],
    handlers: [{ ...tasks[1], name: "Restart" }],
  };

  const { status, output } = await cluster.runPlaybook({
    playbook: [play],
    hosts,
    tasks: [{ ...tasks[0], notify: "Restart" }],
    vars: { slipway_kubeconfig: "", slipway_target_version: target },
    env: { KUBECONFIG: undefined },
  });

  expect(status, output).toBe(0);
  expect(log()).toEqual(["NODE1", "second"]);
  expect(await statesOf(cluster)).toEqual([target, `${target} cordoned`]);
  expect(await rollStatus(cluster)).toMatchObject({ roll: { state: "finished" } });
});

test("a kubeconfig given as a mapping works, and its token is in no output at any verbosity", async ({
  cluster,
}) => {
  const { tasks } = upgradeIn(cluster);
  await cluster.node();
  const vars = { slipway_kubeconfig: load(readFileSync(cluster.kubeconfig, "utf8")) };

  const { status, output } = await cluster.runPlaybook({
    tasks,
    vars,
    args: ["-vvvvvv"],
    env: { KUBECONFIG: undefined },
  });

  expect(status, output).toBe(0);
  expect(output).not.toContain(cluster.token);
});
