import { readFileSync } from "node:fs";
import { expect, temporaryFile, test } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { ownPlay, statesOf, unreachable, upgradeIn } from "../../support/roll.ts";

const CONTROL_PLANE = { labels: { "node-role.kubernetes.io/control-plane": "" } };

inLane(
  "a play of one's own never takes two control-plane nodes, and its first is the one that runs first",
  async ({ cluster }) => {
    const { note, log } = upgradeIn(cluster);
    await cluster.nodes(2, CONTROL_PLANE);
    const options = {
      tasks: [note("{{ inventory_hostname }}={{ slipway_node.first_control_plane }}")],
      vars: { slipway_max_unavailable: 2 },
    };

    const both = await cluster.runPlaybook({ ...options, playbook: ownPlay({ serial: 2 }) });
    expect([both.status, both.output]).toEqual([
      2,
      expect.stringMatching(/QuorumAtRisk.*another control-plane node/),
    ]);
    const shuffled = await cluster.runPlaybook({ ...options, playbook: ownPlay({ order: "shuffle" }) });
    expect([shuffled.status, shuffled.output]).toEqual([2, expect.stringContaining("order: shuffle")]);
    expect(await cluster.audit.writes()).toEqual([]);

    const { status, output } = await cluster.runPlaybook({
      ...options,
      playbook: ownPlay({ order: "reverse_inventory" }),
    });
    expect([status, log()], output).toEqual([0, ["node2=True", "node1=False"]]);
  },
);

inLane("--check knows every batch of a play of one's own", async ({ cluster }) => {
  const { tasks } = upgradeIn(cluster);
  await cluster.nodes(4);

  const { status, output } = await cluster.runPlaybook({
    playbook: ownPlay({ serial: [1, "75%"] }),
    tasks,
    check: true,
    vars: { slipway_max_unavailable: 2 },
  });

  expect([status, output]).toEqual([2, expect.stringContaining("would put 3 nodes out")]);
});

inLane("a percentage gives the role the waves that it gives slipway plan", async ({ cluster }) => {
  const { old, target, tasks } = upgradeIn(cluster);
  await Promise.all([cluster.nodes(4, old), cluster.nodes(2)]);
  const report = temporaryFile("plan.html", "");

  const plan = (
    await cluster.runCli(["plan", "--max-unavailable=50%", `--target-version=${target}`, "-o", "json"])
  ).json();
  const { output } = await cluster.runPlaybook({
    tasks,
    check: true,
    vars: {
      slipway_max_unavailable: "50%",
      slipway_target_version: target,
      slipway_report: report,
      slipway_name: "spring",
    },
  });

  expect(plan.waves.map(({ length }: string[]) => length)).toEqual([1, 3]);
  expect(output).toContain(`  1. ${plan.waves[0]}\n  2. ${plan.waves[1].join(", ")}\n`);
  expect(readFileSync(report, "utf8")).toMatch(/spring[^]*upgrade\.yml/);
});

test("every host that is unreachable, has a broken sudo or task file, or fails its preflight is named at once", async ({
  cluster,
}) => {
  const { tasks, log } = upgradeIn(cluster);
  await cluster.node(CONTROL_PLANE);
  await cluster.nodes(4);
  const sudo = temporaryFile("sudo", "#!/bin/sh\necho 'sudo: not in sudoers' >&2\nexit 1\n", 0o755);
  const file = (name: string, content: object[]) => ({ slipway_upgrade_tasks: temporaryFile(name, content) });
  const good = file("upgrade.yml", tasks);
  const hosts = cluster.hosts();
  Object.assign(hosts.node1!, file("typo.yml", [{ "ansible.builtin.comand": "true" }]));
  hosts.node2 = unreachable({ ...hosts.node2, ...good });
  Object.assign(hosts.node3!, file("root.yml", [{ ...tasks[0], become: true }]), {
    ansible_become_exe: sudo,
  });
  Object.assign(hosts.node4!, good);
  Object.assign(hosts.node5!, good);
  const preflight = temporaryFile("preflight.yml", [
    {
      name: "Check the disk",
      "ansible.builtin.fail": { msg: "disk full" },
      when: "slipway_node.name == 'node4'",
    },
  ]);
  const options = {
    hosts,
    vars: { slipway_hooks: { preflight }, slipway_max_unavailable: 2 },
    env: { ANSIBLE_BECOME_ALLOW_SAME_USER: "1" },
  };

  const runs = await Promise.all([
    cluster.runPlaybook({ ...options, check: true }),
    cluster.runPlaybook(options),
    cluster.runPlaybook({ ...options, playbook: ownPlay({ order: "reverse_inventory", serial: 2 }) }),
  ]);

  for (const { status, output } of runs) {
    expect(status, output).toBe(2);
    expect(output).toMatch(/HostNotReady: Host node1: .*ansible.builtin.comand/);
    expect(output).toMatch(/HostNotReady: Host node2: it is unreachable/);
    expect(output).toMatch(/HostNotReady: Host node3: become fails on it: .*sudoers/);
    expect(output).toMatch(/HostNotReady: Host node4: its task 'Check the disk' failed: disk full/);
    expect(output).not.toMatch(/Host node5/);
  }
  expect([await cluster.audit.writes(), log()]).toEqual([[], []]);
});

test("no host's own limit is exceeded, and other settings must agree", async ({ cluster }) => {
  const { old, target, tasks } = upgradeIn(cluster);
  await cluster.nodes(3, old);
  const hosts = cluster.hosts();
  hosts.node1!.slipway_max_unavailable = 3;
  const differing = { ...hosts, node3: { ...hosts.node3, slipway_accept: ["Downtime"] } };

  const refused = await cluster.runPlaybook({ tasks, hosts: differing });
  expect([refused.status, refused.output]).toEqual([
    2,
    expect.stringMatching(/slipway_accept .* differs between node1 and node3/),
  ]);
  expect(await cluster.audit.writes()).toEqual([]);

  const watcher = await cluster.watch();
  const { status, output } = await cluster.runPlaybook({ tasks, hosts });
  expect(status, output).toBe(0);
  expect([await statesOf(cluster), (await watcher.seen()).maxNodesOut]).toEqual([Array(3).fill(target), 1]);
});
