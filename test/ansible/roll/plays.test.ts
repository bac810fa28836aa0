import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, temporaryFile, temporaryFolder, test } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { rollStatus, statesOf, upgradeIn } from "../../support/roll.ts";

// A roll inside the playbooks that people already have.

const CONTROL_PLANE = { labels: { "node-role.kubernetes.io/control-plane": "" } };
const ROLE = "slipway.k8s.node_upgrade";

function folderWith(files) {
  const folder = temporaryFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), JSON.stringify(content));
  }
  return folder;
}

inLane(
  "one roll spans three plays: planned once, stopped by a pause, and resumed after a worker fails",
  async ({ cluster }) => {
    const { note, log } = upgradeIn(cluster);
    await cluster.node(CONTROL_PLANE);
    const [blocked] = await cluster.nodes(2);
    const bare = await cluster.pod({ on: blocked });
    const folder = folderWith({
      "control.yml": [note("control:{{ inventory_hostname }}")],
      "worker.yml": [
        { name: "Break", "ansible.builtin.fail": {}, when: "breaks" },
        note("worker:{{ inventory_hostname }}"),
      ],
      "site.yml": [
        {
          hosts: "node1",
          serial: 1,
          gather_facts: false,
          roles: [{ role: ROLE, vars: { slipway_upgrade_tasks: "control.yml" } }],
        },
        { hosts: "nodes", gather_facts: false, tasks: [{ ...note("network"), run_once: true }] },
        {
          hosts: "node2,node3",
          gather_facts: false,
          vars: { slipway_upgrade_tasks: "worker.yml", slipway_max_unavailable: 2 },
          tasks: [{ "ansible.builtin.include_role": { name: ROLE } }],
        },
      ],
    });
    const run = (vars = {}) =>
      cluster.runPlaybook({
        playbook: join(folder, "site.yml"),
        vars: { slipway_hosts: "nodes", breaks: false, ...vars },
      });

    const refused = await run();
    expect([refused.status, refused.output]).toEqual([
      2,
      expect.stringMatching(/UnmanagedPod[^]*nothing was changed/),
    ]);
    expect([await cluster.audit.writes(), log()]).toEqual([[], []]);
    await cluster.remove(bare);

    const failed = await run({ breaks: true });
    expect([failed.status, log()], failed.output).toEqual([2, ["control:node1", "network"]]);
    expect(failed.output).toMatch(/3 nodes in 2 waves[^]*wave 2 of 2: cordoned node2, node3/);
    await cluster.runCli(["pause"]);
    const paused = await run();
    expect([paused.status, paused.output, log().length]).toEqual([
      2,
      expect.stringContaining("no later play may begin"),
      2,
    ]);

    await cluster.runCli(["resume"]);
    const resumed = await run();
    expect([resumed.status, log().slice(2).sort()], resumed.output).toEqual([
      0,
      ["network", "worker:node2", "worker:node3"],
    ]);
    expect((await cluster.runCli(["history", "-o", "json"])).json().rolls).toMatchObject([
      { state: "finished", nodes_done: 3 },
    ]);
  },
);

inLane(
  "under import_playbook, files are found beside my playbook, a hook follows the control plane, and a pause ends all",
  async ({ cluster }) => {
    const { note, log } = upgradeIn(cluster);
    await cluster.node(CONTROL_PLANE);
    await cluster.nodes(2);
    const imported = { import_playbook: "slipway.k8s.rolling_upgrade" };
    const folder = folderWith({
      "site.yml": [
        { import_playbook: "k8s/roll.yml" },
        { hosts: "node1", gather_facts: false, tasks: [note("later")] },
      ],
      "k8s/roll.yml": [imported],
      "k8s/upgrade.yml": [{ "ansible.builtin.raw": "true", notify: "Restart" }],
      "k8s/handlers.yml": [{ ...note("{{ inventory_hostname }}"), name: "Restart" }],
      "k8s/network.yml": [note("network")],
    });
    const vars = {
      slipway_upgrade_tasks: "upgrade.yml",
      slipway_upgrade_handlers: "handlers.yml",
      slipway_hooks: { after_control_plane: "network.yml" },
      slipway_pause_after: "canary",
    };
    const run = (more = {}) =>
      cluster.runPlaybook({ playbook: join(folder, "site.yml"), vars: { ...vars, ...more } });

    const [missing, paused] = await Promise.all([run({ slipway_upgrade_tasks: "upgrad.yml" }), run()]);
    expect([missing.status, missing.output]).toEqual([
      2,
      expect.stringMatching(`no file upgrad.yml in .*${folder}/k8s|RollLocked`),
    ]);
    expect([paused.status, log()], paused.output).toEqual([
      2,
      ["node1", "network", "network", "network", "node2"],
    ]);
    expect((await rollStatus(cluster)).roll.state).toBe("paused");

    await cluster.runCli(["resume"]);
    const last = await run();
    expect([last.status, log().slice(5)], last.output).toEqual([0, ["node3", "later"]]);
  },
);

inLane(
  "tags narrow the user's tasks and never the role's, and no node is drained for nothing",
  async ({ cluster }) => {
    const { old, target, tasks, note, log } = upgradeIn(cluster);
    await cluster.node(old);
    const inner = temporaryFile("inner.yml", [{ ...note("other"), tags: "other" }]);
    const options = {
      tasks: [
        { ...note("node"), tags: "node" },
        { ...tasks[1], tags: "node" },
        { "ansible.builtin.include_tasks": inner },
      ],
      vars: {
        slipway_target_version: target,
        slipway_hooks: { before_drain: temporaryFile("hook.yml", [note("hook")]) },
      },
    };
    const run = (args, more = {}) => cluster.runPlaybook({ ...options, args, ...more });
    const tagged = [{ hosts: "nodes", gather_facts: false, roles: [{ role: ROLE, tags: "k8s" }] }];

    const idle = await Promise.all([
      run(["--skip-tags", "node,other"]),
      run(["--start-at-task", "Note"]),
      run(["--start-at-task", "Plan the roll, and take its lock"]),
      run(["--tags", "dns"], { playbook: tagged }),
    ]);
    expect(idle.map(({ status, output }) => [status !== 0, output])).toEqual([
      [true, expect.stringContaining("--skip-tags node,other leaves out all its tasks")],
      [true, expect.stringContaining("--start-at-task")],
      [true, expect.stringContaining("--start-at-task")],
      [false, expect.stringContaining("the roll is left out")],
    ]);
    expect([await cluster.audit.writes(), log()]).toEqual([[], []]);

    const narrow = await run(["--tags", "node"]);
    expect([narrow.status, log(), await statesOf(cluster)], narrow.output).toEqual([
      0,
      ["hook", "node"],
      [target],
    ]);
    const whole = await run([]);
    expect([whole.status, log().slice(2)], whole.output).toEqual([0, ["hook", "node", "other"]]);
  },
);

inLane(
  "pools give the order, the limit and the soak, and a closed window keeps a later play from beginning",
  async ({ cluster }) => {
    const { note, log } = upgradeIn(cluster);
    await cluster.node({ labels: { role: "storage" } });
    await cluster.nodes(3, { labels: { role: "web" } });
    const at = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
    const slipway_pools = [
      { selector: "role=web", max_unavailable: 3 },
      { selector: "role=storage", soak: 2 },
    ];
    const playbook = [
      { import_playbook: "slipway.k8s.rolling_upgrade" },
      { hosts: "node1", gather_facts: false, tasks: [note("later")] },
    ];
    const run = (vars) =>
      cluster.runPlaybook({
        playbook,
        tasks: [note("{{ slipway_node.wave }}:{{ inventory_hostname }}")],
        vars,
      });

    const closed = await run({ slipway_window: { start: at(2), end: at(4), timezone: "UTC" } });
    expect([closed.status, log(), closed.output]).toEqual([
      2,
      [],
      expect.stringContaining("no later play may begin"),
    ]);

    const { status, output } = await run({ slipway_pools });
    expect([status, log().sort()], output).toEqual([
      0,
      ["1:node2", "2:node3", "2:node4", "3:node1", "later"],
    ]);
    const { nodes } = (await cluster.runCli(["report", "-o", "json"])).json();
    expect(nodes.at(-1).phases.settle).toBeGreaterThanOrEqual(2);
  },
);

test("the admin's kubeconfig is taken from the control plane, through a host that is not being upgraded", async ({
  cluster,
}) => {
  const { note, log } = upgradeIn(cluster);
  const nodes = await cluster.nodes(2, CONTROL_PLANE);
  const hosts = cluster.hosts();
  const doors = await Promise.all(nodes.map(() => cluster.proxy()));
  const files = ["etc/kubernetes/admin.conf", "etc/rancher/rke2/rke2.yaml"];
  for (const [index, node] of nodes.entries()) {
    const root = temporaryFolder();
    mkdirSync(dirname(join(root, files[index])), { recursive: true });
    writeFileSync(join(root, files[index]), readFileSync(doors[index].kubeconfig));
    Object.assign(hosts[node], { slipway__root: root, ansible_host: ["127.0.0.1", "localhost"][index] });
  }
  // The first host's API server stops with its upgrade, and stays away.
  doors[1].after(
    ({ body }) => body.includes("upgradedBy"),
    () => void doors[0].close(),
  );
  const temporary = temporaryFolder();

  const { status, output } = await cluster.runPlaybook({
    hosts,
    tasks: [
      note("{{ inventory_hostname }}"),
      {
        "ansible.builtin.raw": `! grep -r ${cluster.token.slice(0, -1)}[${cluster.token.at(-1)}] ${temporary}`,
      },
    ],
    vars: { slipway_kubeconfig_from: "nodes", slipway_kubeconfig: "" },
    args: ["-vvvv", "--limit", "node1"],
    env: { KUBECONFIG: undefined, ANSIBLE_LOCAL_TEMP: temporary, ANSIBLE_REMOTE_TEMP: temporary },
  });
  expect([status, log()], output).toEqual([0, ["node1"]]);
  expect(output).not.toContain(cluster.token);
  expect(doors[1].requests.some(({ body }) => body.includes("upgradedBy"))).toBe(true);
});
