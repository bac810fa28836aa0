import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, temporaryFolder } from "../../support/index.ts";
import { inLane } from "../../support/lane.ts";
import { ownPlay, statesOf, unreachable, upgradeIn } from "../../support/roll.ts";

// What include_tasks can run, the check before the first write must pass.

inLane("imports are found as Ansible finds them, and a notify may be a template", async ({ cluster }) => {
  const { note, log } = upgradeIn(cluster);
  await cluster.node();
  const folder = temporaryFolder();
  const imported = (file: string) => ({ "ansible.builtin.import_tasks": file });
  const files = {
    "site.yml": ownPlay({ handlers: [{ ...note("handled"), name: "Restart a" }] }),
    "roles/patch/tasks/main.yml": [note("role")],
    "tasks/common.yml": [note("common")],
    "tasks/upgrade.yml": [
      { "ansible.builtin.import_role": { name: "patch" } },
      ...["common.yml", "tasks/common.yml", "{{ playbook_dir }}/tasks/common.yml"].map(imported),
      { "ansible.builtin.raw": "true", loop: ["a"], notify: "Restart {{ item }}" },
    ],
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), JSON.stringify(content));
  }

  const { status, output } = await cluster.runPlaybook({
    playbook: join(folder, "site.yml"),
    vars: { slipway_upgrade_tasks: "tasks/upgrade.yml" },
  });

  expect([status, log()], output).toEqual([0, ["role", "common", "common", "common", "handled"]]);
});

inLane(
  "a host needs no shell if its mount table is not read and its tasks are delegated",
  async ({ cluster }) => {
    const { old, target, tasks } = upgradeIn(cluster);
    const node = await cluster.node(old);
    const hosts = { [node]: { ...unreachable(cluster.hostVars(node)), slipway_mountinfo_path: "" } };

    const direct = await cluster.runPlaybook({ hosts, tasks });
    expect([direct.status, direct.output]).toEqual([2, expect.stringMatching(/HostNotReady.*unreachable/)]);
    const delegated = tasks.map((task) => ({ ...task, delegate_to: "localhost" }));
    const { status, output } = await cluster.runPlaybook({ hosts, tasks: delegated });
    expect([status, await statesOf(cluster)], output).toEqual([0, [target]]);
  },
);
