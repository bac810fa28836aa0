import { expect, temporaryFile, test } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { barrier, phasesOf, rollStatus, statesOf, taintedNodes, upgradeIn } from "../../support/roll.ts";

const EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers";

/** A window in UTC, from and to so many hours from now. */
function windowOf(from: number, to: number) {
  const at = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
  return { start: at(from), end: at(to), timezone: "UTC" };
}

inLane(
  "a named roll pauses after its wave, holds until resumed, keeps to its window, and is done once",
  async ({ cluster }) => {
    const { old, target, tasks, log } = upgradeIn(cluster);
    await cluster.nodes(2, old);
    await cluster.patch(["Node", "node2"], { metadata: { labels: { [EXCLUDED]: "" } } });
    const exclusions = async () =>
      (await cluster.list("Node")).map(({ metadata }) => metadata.labels[EXCLUDED]);
    const { task, reached, open } = barrier("inventory_hostname == 'node1'");
    const run = (vars = {}) =>
      cluster.runPlaybook({
        tasks: [task, ...tasks],
        vars: {
          slipway_name: "spring",
          slipway_exclude_from_load_balancers: true,
          slipway_load_balancer_wait: 0,
          slipway_window: windowOf(-1, 2),
          ...vars,
        },
      });

    const running = run();
    await reached();
    expect([await taintedNodes(cluster), await exclusions()]).toEqual([["node2"], ["true", ""]]);
    expect((await rollStatus(cluster)).msg).toMatch(/spring is running, in wave 1 of 2.*held by \S+@/);
    expect((await cluster.runCli(["pause"])).status).toBe(0);
    open();
    const paused = await running;
    expect([paused.status, paused.output]).toEqual([
      0,
      expect.stringMatching(/wave 1 of 2: cordoned node1[^]*slipway resume/),
    ]);
    expect([await statesOf(cluster), await taintedNodes(cluster)]).toEqual([[target, old.version], []]);
    const { roll, lock } = await rollStatus(cluster);
    expect([roll.state, lock]).toEqual(["paused", undefined]);

    const [held, other] = await Promise.all([run(), run({ slipway_name: "summer" })]);
    expect([held.status, held.output]).toEqual([0, expect.stringContaining("was paused by")]);
    expect([other.status, other.output]).toEqual([
      2,
      expect.stringMatching(/RollMismatch.*has the name spring/),
    ]);
    await cluster.runCli(["resume"]);
    const early = await run({ slipway_window: windowOf(2, 4) });
    expect([early.status, log()], early.output).toEqual([0, ["node1"]]);

    const last = await run();
    expect([last.status, last.output]).toEqual([
      0,
      expect.stringMatching(/wave 2 of 2[^]*spring has finished/),
    ]);
    const again = await run();
    expect([again.status, again.output]).toEqual([0, expect.stringContaining("nothing to do")]);
    expect([log(), await exclusions()]).toEqual([
      ["node1", "node2"],
      [undefined, ""],
    ]);
  },
);

inLane(
  "another task file does not join a failed roll, and slipway skip goes past its half-upgraded node",
  async ({ cluster }) => {
    const { old, target, tasks, log } = upgradeIn(cluster);
    await cluster.nodes(2, old);
    const breaks = {
      name: "Break",
      "ansible.builtin.fail": { msg: "disk full" },
      when: "inventory_hostname == 'node1'",
    };

    const failed = await cluster.runPlaybook({ tasks: [breaks, ...tasks] });
    expect(failed.output).toContain("slipway skip node1");
    expect((await cluster.runCli(["status"])).stdout).toMatch(/has failed[^]*Break/);
    const other = await cluster.runPlaybook({
      vars: { slipway_upgrade_tasks: temporaryFile("other.yml", tasks) },
    });
    expect([other.status, other.output]).toEqual([
      2,
      expect.stringMatching(/RollMismatch.*task file upgrade.yml/),
    ]);

    expect((await cluster.runCli(["skip", "node1"])).stdout).toContain("stays cordoned");
    const { status, output } = await cluster.runPlaybook({ tasks: [breaks, ...tasks] });
    expect([status, output]).toEqual([0, expect.stringMatching(/has finished.*skipped: node1/)]);
    expect([await statesOf(cluster), log()]).toEqual([[`${old.version} cordoned`, target], ["node2"]]);
    expect(await phasesOf(cluster)).toEqual({ node1: "skipped", node2: "done" });
  },
);

test("hooks run in their order, and on_blocked passes over what the plan and the drain find blocked", async ({
  cluster,
}) => {
  const { old, target, tasks, note, log } = upgradeIn(cluster);
  await cluster.nodes(4, { ...old, labels: { pool: "a" } });
  await cluster.node(old);
  await Promise.all([cluster.pod({ on: "node1" }), cluster.deployment({ on: "node2", neverStops: true })]);
  const hook = (...more: object[]) =>
    temporaryFile("hook.yml", [
      note("{{ slipway_outcome.hook }}:{{ slipway_node.name }}:{{ slipway_outcome.state }}"),
      ...more,
    ]);
  const preflight = temporaryFile("preflight.yml", [
    { "ansible.builtin.set_fact": { slipway_needed: "{{ slipway_node.name != 'node4' }}" } },
  ]);

  const { status, output } = await cluster.runPlaybook({
    tasks,
    args: ["--forks", "1"],
    vars: {
      slipway_selector: "pool=a",
      slipway_canary: "node3",
      slipway_on_blocked: "skip",
      slipway_drain: { timeout: 3 },
      slipway_hooks: {
        preflight,
        ...Object.fromEntries(
          ["prepare", "before_drain", "after_uncordon", "on_failure", "on_finish"].map((name) => [
            name,
            hook(),
          ]),
        ),
      },
    },
  });

  expect([status, output]).toEqual([
    2,
    expect.stringMatching(/node1, node2 are blocked.*run the same playbook again/),
  ]);
  expect(log()).toEqual([
    "prepare:node2:running",
    "prepare:node3:running",
    "before_drain:node3:running",
    "node3",
    "after_uncordon:node3:running",
    "before_drain:node2:running",
    "on_failure:node2:failed",
    "on_finish:node2:failed",
  ]);
  expect(await statesOf(cluster)).toEqual([old.version, old.version, target, old.version, old.version]);
});
