import { eventually, expect, temporaryFile, test } from "../../support/index.ts";
import { barrier, lockIsFree, rollStatus, taintedNodes, unreachable, upgradeIn } from "../../support/roll.ts";

const LEASE = ["Lease", "slipway-roll", "kube-system"] as [string, string, string];

test("a live run keeps its lock past its duration, and one that is taken over starts no further task", async ({
  cluster,
}) => {
  const { note, log } = upgradeIn(cluster);
  await cluster.node();
  const { task, reached, open } = barrier("who == 'first'");
  const handlers = temporaryFile("handlers.yml", [{ ...note("{{ who }}-handler"), name: "Reboot" }]);
  const nested = temporaryFile("nested.yml", [{ ...task, notify: "Reboot" }, note("{{ who }}-nested")]);
  const tasks = [{ block: [{ "ansible.builtin.include_tasks": nested }], always: [note("{{ who }}")] }];
  const run = (who: string, vars = {}) =>
    cluster.runPlaybook({
      tasks,
      vars: { who, slipway_lock_duration: 3, slipway_upgrade_handlers: handlers, ...vars },
    });

  const first = run("first");
  await reached();
  const began = Date.now();
  await eventually(async () =>
    expect(Date.parse((await cluster.get(LEASE)).spec.renewTime)).toBeGreaterThan(began + 3000),
  );
  expect((await rollStatus(cluster)).msg).not.toContain("takeover");
  const second = await run("second");
  expect([second.status, second.output]).toEqual([
    2,
    expect.stringMatching(/RollLocked.*another roll holds the lock: \S+@/),
  ]);

  const third = run("third", { slipway_takeover: true });
  await eventually(() => expect(third.output()).toContain("is still running"), { timeoutMs: 90_000 });
  open();
  expect((await third).status, third.output()).toBe(0);
  const { status, output } = await first;
  expect([status, output]).toEqual([2, expect.stringContaining("RollLocked")]);
  expect(log()).toEqual(["third-nested", "third", "third-handler"]);
  expect(await rollStatus(cluster)).toMatchObject({ roll: { state: "finished" } });
});

test("a run that loses a wave's only host frees its lock and its taints, and says that it failed", async ({
  cluster,
}) => {
  const { tasks } = upgradeIn(cluster);
  await cluster.nodes(2);
  const lose = { "ansible.builtin.set_fact": unreachable({}) };

  const { status, output } = await cluster.runPlaybook({ tasks: [lose, ...tasks] });

  expect(status, output).toBe(4);
  await lockIsFree(cluster);
  expect(await rollStatus(cluster)).toMatchObject({
    roll: { state: "failed" },
    nodes: [{ phase: "upgrading" }, {}],
  });
  expect(await taintedNodes(cluster)).toEqual([]);
});
