import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import {
  expect,
  inventoryOf,
  temporaryFile,
  test,
  type Cluster,
  type Manifest,
} from "../../support/index.ts";
import { buildProduction } from "../../support/production.ts";
import { startSshd } from "../../support/sshd.ts";

const linesOf = (file: string): string[] => readFileSync(file, "utf8").split("\n").filter(Boolean);

/** Rolls the production-like cluster over SSH. Every other node pipelines, and so does the delegate. */
async function rollOverSsh(cluster: Cluster, vars: Manifest = {}) {
  const [upgrades, modules] = [temporaryFile("upgrades", ""), temporaryFile("modules", "")];
  const node = temporaryFile(
    "node",
    `#!/bin/sh\necho ran >> ${modules}\nexec ${process.execPath} "$@"\n`,
    0o700,
  );
  const [production, sshd] = await Promise.all([buildProduction(cluster), startSshd([dirname(node)])]);
  cluster.onClose(sshd.stop);
  const hosts = Object.fromEntries(
    cluster.nodeNames.map((name, index) => [
      name,
      { ...cluster.hostVars(name), ...sshd.hostVars, ansible_pipelining: index % 2 === 0 },
    ]),
  );
  const bastions = { hosts: { bastion: { ...inventoryOf({}).nodes.vars, ...sshd.hostVars } } };
  const upgrade = `echo {{ inventory_hostname }} \${SSH_CONNECTION%% *} >> ${upgrades}
echo {{ slipway_target_version }} > {{ sandbox_kubelet_file }}`;
  const outcome = await production.watch();

  const { status, output } = await cluster.runPlaybook({
    hosts,
    tasks: [{ name: "Upgrade", "ansible.builtin.shell": { cmd: upgrade } }],
    vars: { ...production.vars, ...vars },
    args: ["--inventory", temporaryFile("bastions.yml", { bastions })],
    env: sshd.env,
  });

  expect(status, output).toBe(0);
  expect(Object.entries(await outcome()).filter(([, holds]) => !holds)).toEqual([]);
  expect(linesOf(upgrades).sort()).toEqual(cluster.nodeNames.map((name) => `${name} 127.0.0.1`).sort());
  // The log names a connection by its port, and each host has one connection.
  const copying = new Set(
    [...sshd.log().matchAll(/subsystem 'sftp' .* port (\d+)/g)].map(([, port]) => port),
  );
  return { hostsCopiedTo: copying.size, remoteModules: linesOf(modules).length };
}

test("a production-like cluster is rolled over SSH, with and without pipelining", async ({ cluster }) => {
  expect(await rollOverSsh(cluster)).toEqual({ hostsCopiedTo: 3, remoteModules: 0 });
});

test("and through a remote delegate", async ({ cluster }) => {
  const { remoteModules } = await rollOverSsh(cluster, { slipway_delegate: "bastion" });

  // A cordon, a drain and a verify for each node, at the least.
  expect(remoteModules).toBeGreaterThan(18);
});
