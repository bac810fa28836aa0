import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, temporaryFile, test } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { lockIsFree, ownPlay, phasesOf, rollStatus, statesOf, upgradeIn } from "../../support/roll.ts";

// Whatever Ansible is told about its own flow, no task runs on an undrained node, and no failure exits 0.

const meta = (action: string) => ({ "ansible.builtin.meta": action });

inLane.for([
  ["end_host", "the playbook"],
  ["end_play", "the playbook"],
  ["end_host", "a play of one's own"],
  ["end_play", "a play of one's own"],
])("%s in the tasks, under %s, fails the run", async ([action, where], { cluster }) => {
  const { old, note, log } = upgradeIn(cluster);
  await cluster.nodes(where === "the playbook" ? 2 : 1, old);

  const { status, output } = await cluster.runPlaybook({
    playbook: where === "the playbook" ? undefined : ownPlay(),
    tasks: [note("{{ inventory_hostname }}"), meta(action!)],
    vars: { slipway_max_unavailable: 2 },
  });

  expect([status, log()], output).toEqual([2, ["node1"]]);
  expect(output).toMatch(/run the same playbook again/);
  await lockIsFree(cluster);
  expect(await rollStatus(cluster)).toMatchObject({ roll: { state: "failed" } });
  expect((await phasesOf(cluster)).node1).toBe("upgrading");
});

inLane("a meta task in a hook fails the run, before the next wave", async ({ cluster }) => {
  const { old, tasks, log } = upgradeIn(cluster);
  await cluster.nodes(2, old);
  const run = (hook: string, action: string) =>
    cluster.runPlaybook({
      tasks,
      vars: { slipway_hooks: { [hook]: temporaryFile("hook.yml", [meta(action)]) } },
    });

  const early = await run("preflight", "end_play");
  expect([early.status, early.output]).toEqual([2, expect.stringContaining("ended before its plan")]);
  const late = await run("after_uncordon", "end_host");
  expect([late.status, log()], late.output).toEqual([2, ["node1"]]);
  expect(late.output).toContain("the gates were not waited for");
});

inLane(
  "any_errors_fatal and a missing role give the usual stop, and roles are found beside the task file",
  async ({ cluster }) => {
    const { old, target, tasks, log } = upgradeIn(cluster);
    await cluster.nodes(2, old);
    const file = temporaryFile("upgrade.yml", [{ "ansible.builtin.include_role": { name: "patch" } }]);
    const options = {
      playbook: ownPlay({ serial: 2, any_errors_fatal: true }),
      vars: { slipway_upgrade_tasks: file, slipway_max_unavailable: 2 },
    };
    const role = join(dirname(file), "roles/patch/tasks/main.yml");
    const giveRole = (content: object[]) => {
      mkdirSync(dirname(role), { recursive: true });
      writeFileSync(role, JSON.stringify(content));
    };

    const missing = await cluster.runPlaybook(options);
    expect([missing.status, missing.output]).toEqual([
      2,
      expect.stringMatching(/node1 failed at .*run the same playbook again/),
    ]);
    expect((await rollStatus(cluster)).lock).toBeUndefined();

    giveRole([
      { name: "Break", "ansible.builtin.fail": {}, when: "inventory_hostname == 'node1'" },
      ...tasks,
    ]);
    const failed = await cluster.runPlaybook(options);
    expect([failed.status, failed.output]).toEqual([
      2,
      expect.stringMatching(/node1 failed at '.*Break'.*run the same playbook again/),
    ]);
    expect([await statesOf(cluster), log()]).toEqual([[`${old.version} cordoned`, target], ["node2"]]);
  },
);

inLane(
  "strategy free is refused in a play of one's own, and the playbook pins linear",
  async ({ cluster }) => {
    const { tasks, log } = upgradeIn(cluster);
    await cluster.node();

    const own = await cluster.runPlaybook({ playbook: ownPlay({ strategy: "free" }), tasks });
    expect([own.status, own.output]).toEqual([2, expect.stringContaining("needs strategy: linear")]);
    expect(await cluster.audit.writes()).toEqual([]);

    const pinned = await cluster.runPlaybook({ tasks, env: { ANSIBLE_STRATEGY: "free" } });
    expect([pinned.status, log()], pinned.output).toEqual([0, ["node1"]]);
  },
);

inLane("a handler runs although the next task fails, and again if it failed itself", async ({ cluster }) => {
  const { note, log } = upgradeIn(cluster);
  await cluster.node();
  const handlers = temporaryFile("handlers.yml", [
    { ...note("handled"), name: "Restart", failed_when: "attempt == 2" },
  ]);
  const tasks = [
    { "ansible.builtin.raw": "true", changed_when: "attempt < 3", notify: "Restart" },
    { "ansible.builtin.fail": { msg: "token hunter22" }, when: "attempt == 1", no_log: true },
  ];
  const run = (attempt: number) =>
    cluster.runPlaybook({
      tasks,
      vars: { attempt, slipway_upgrade_handlers: handlers },
      env: { ANSIBLE_PRIVATE_ROLE_VARS: "1" },
    });

  const first = await run(1);
  expect([first.status, log()], first.output).toEqual([2, ["handled"]]);
  expect(JSON.stringify(await rollStatus(cluster))).not.toContain("hunter22");
  const second = await run(2);
  expect([second.status, second.output]).toEqual([2, expect.stringContaining("run the same playbook again")]);
  expect(await rollStatus(cluster)).toMatchObject({ nodes: [{ phase: "upgrading", schedulable: false }] });
  const third = await run(3);
  expect([third.status, log()], third.output).toEqual([0, ["handled", "handled", "handled"]]);
});

test("with ignore_errors on the play and a drain that fails, the tasks run on no node", async ({
  cluster,
}) => {
  const { old, tasks, log } = upgradeIn(cluster);
  await cluster.nodes(2, old);
  await cluster.budget(await cluster.deployment({ on: "node1" }), { minAvailable: 1 });

  const { status, output } = await cluster.runPlaybook({
    playbook: ownPlay({ ignore_errors: true, ignore_unreachable: true }),
    tasks,
    vars: { slipway_accept: ["BudgetNeverAllows"], slipway_drain: { timeout: 7, surge: false } },
  });

  expect([status, log()], output).toEqual([2, []]);
  expect(output).toMatch(/after \d+ s: [^]*deployment1-\S+.*PodDisruptionBudget/);
  expect(await statesOf(cluster)).toEqual([`${old.version} cordoned`, old.version]);
  const { roll, lock, nodes } = await rollStatus(cluster);
  expect([roll.state, lock, nodes[0].failure.task]).toEqual(["failed", undefined, "drain"]);
});
