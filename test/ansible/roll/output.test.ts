import { expect, test } from "../../support/index.ts";
import { rollStatus, upgradeIn } from "../../support/roll.ts";

test("a turn takes 25 lines, with times; a failure is told once, and stores nothing that its task printed", async ({
  cluster,
}) => {
  const { old, target, tasks } = upgradeIn(cluster);
  await cluster.nodes(2, old);
  await cluster.deployment({ replicas: 2 });
  const command = `{{ 'echo token-' ~ 6 * 7 ~ ' >&2; exit 3' if inventory_hostname == broken else '' }}`;
  const run = (broken) =>
    cluster.runPlaybook({
      tasks: [{ name: "Upgrade", "ansible.builtin.raw": `${command}\n${tasks[1]["ansible.builtin.raw"]}` }],
      vars: { broken, slipway_target_version: target },
    });

  const { status, stdout, output } = await run("node2");
  const timed = (text) => text.split("\n").filter((line) => /^\d\d:\d\d:\d\d /.test(line));
  const turn = stdout.split(/^(?=PLAY )/m).find((play) => play.includes("wave 1 of 2"));
  expect(turn.split("\n").filter(Boolean).length, turn).toBeLessThanOrEqual(25);
  expect([status, timed(turn).length, timed(stdout)[0]]).toEqual([
    2,
    5,
    expect.stringContaining(`cluster ${cluster.sandbox.server}`),
  ]);
  expect(output.match(/node2 failed at 'Upgrade' \(exit status 3\)/g)).toHaveLength(1);
  expect(output).not.toMatch(/Origin: .*ansible_collections.*\.yml/);

  const stored = await Promise.all([
    cluster.list("Node"),
    cluster.list("Event", { namespace: "default" }),
    cluster.runCli(["report", "-o", "json"]).then((result) => result.stdout),
    rollStatus(cluster),
  ]);
  expect(JSON.stringify(stored)).not.toContain("token-42");
  expect(stored[3].nodes[1].failure).toEqual({ task: "Upgrade", error: "exit status 3" });

  expect(timed((await run("")).stdout).at(-1)).toMatch(`has finished: 2 of 2 nodes done, at ${target}, in `);
});

test("a host that is not its Node's machine is refused before any write, unless nothing runs on it", async ({
  cluster,
}) => {
  const { tasks } = upgradeIn(cluster);
  const [, , third] = await cluster.nodes(4);
  const hosts = cluster.hosts();
  hosts.node1.slipway_boot_id_path = hosts.node2.slipway_boot_id_path =
    cluster.hostVars(third).slipway_boot_id_path;
  hosts.node4.slipway_boot_id_path = "/no/such/file";
  const elsewhere = tasks.map((task) => ({ ...task, delegate_to: "localhost" }));

  const [checked, real, delegated] = await Promise.all([
    cluster.runPlaybook({ hosts, tasks, check: true }),
    cluster.runPlaybook({ hosts, tasks }),
    cluster.runPlaybook({ hosts, tasks: elsewhere, check: true, args: ["--limit", "node1"] }),
  ]);
  for (const { status, output } of [checked, real]) {
    expect([status, output]).toEqual([
      2,
      expect.stringMatching(/WrongHost: Host node1, Host node2: its boot ID/),
    ]);
    expect(output).toMatch(/NotChecked: Host node4: it or its Node gives no boot ID/);
  }
  expect([delegated.status, await cluster.audit.writes()], delegated.output).toEqual([0, []]);
});
