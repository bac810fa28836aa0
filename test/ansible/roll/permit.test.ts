import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, expect, temporaryFolder } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { barrier, lockIsFree, rollStatus, statesOf, upgradeIn } from "../../support/roll.ts";

const runFolderIn = (temporary) => join(temporary, readdirSync(temporary)[0], "slipway");

inLane(
  "an uncordon during the first of two tasks withdraws the permit, and fails the run",
  async ({ cluster }) => {
    const { note, log } = upgradeIn(cluster);
    const node = await cluster.node();
    const { task, reached, open } = barrier();
    const temporary = temporaryFolder();
    const running = cluster.runPlaybook({
      tasks: [task, note("second")],
      env: { ANSIBLE_LOCAL_TEMP: temporary },
    });
    await reached();
    await cluster.patch(["Node", node], { spec: { unschedulable: null } });
    await eventually(() =>
      expect(existsSync(join(runFolderIn(temporary), `uncordoned-${cluster.unique(node)}`))).toBe(true),
    );
    open();

    const { status, output } = await running;
    expect([status, log(), output]).toEqual([
      2,
      [],
      expect.stringContaining("someone has uncordoned the node"),
    ]);
  },
);

inLane.for(["ansible.builtin.raw", "ansible.builtin.shell"])(
  "after kill -9 in a task of %s, the rerun names it, waits for it, and then goes on",
  async (action, { cluster }) => {
    const { note, log } = upgradeIn(cluster);
    await cluster.node();
    const { task, reached, open } = barrier();
    const wait = task["ansible.builtin.raw"];
    const tasks = [
      { [action]: `${wait}; ${note("old")["ansible.builtin.raw"]}`, when: "is_first" },
      note("new"),
    ];
    const killed = cluster.runPlaybook({ tasks, vars: { is_first: true } });
    await reached();
    killed.signal("SIGKILL");
    await lockIsFree(cluster);

    const rerun = cluster.runPlaybook({ tasks, vars: { is_first: false } });
    await eventually(
      () => expect(rerun.output()).toMatch(/an earlier run began is still running \('process \d+/),
      { timeoutMs: 90_000 },
    );
    expect(log()).toEqual([]);
    open();
    const { status, output } = await rerun;
    expect([status, log()], output).toEqual([0, ["old", "new"]]);
  },
);

inLane("a keeper that is killed or stopped is replaced, and the roll goes on", async ({ cluster }) => {
  const { old, target, tasks } = upgradeIn(cluster);
  await cluster.nodes(3, old);
  const temporary = temporaryFolder();
  const barriers = ["node1", "node2"].map((node) => barrier(`inventory_hostname == '${node}'`));
  const running = cluster.runPlaybook({
    tasks: [...barriers.map(({ task }) => task), ...tasks],
    env: { ANSIBLE_LOCAL_TEMP: temporary },
  });
  const keepers = [];
  for (const [index, signal] of ["SIGKILL", "SIGSTOP"].entries()) {
    await barriers[index].reached();
    keepers.push(Number(readFileSync(join(runFolderIn(temporary), "keeper"), "utf8")));
    process.kill(keepers[index], signal);
    barriers[index].open();
  }

  const { status, output } = await running;
  expect([status, await statesOf(cluster)], output).toEqual([0, Array(3).fill(target)]);
  expect([new Set(keepers).size, (await rollStatus(cluster)).lock]).toEqual([2, undefined]);
  await eventually(() => expect(() => process.kill(keepers[1], 0)).toThrow());
});
