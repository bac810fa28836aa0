import { readFileSync, rmSync, writeFileSync } from "node:fs";
import {
  expect,
  temporaryFile,
  type Cluster,
  type Manifest,
  type PlaybookOptions,
} from "../../../support/index.ts";
import { inLane } from "../../../support/lane.ts";
import { statesOf } from "../../../support/roll.ts";
import { Host, NO_LINUX } from "../support/host.ts";
import { standInInstallers } from "../support/installers.ts";
import { confined } from "../support/play.ts";

const env = standInInstallers();

interface Installer {
  playbook: string;
  suffix?: string;
  /** The groups of the control plane and of the workers. */
  groups: [string, string];
  vars(version: string): Manifest;
  equip?(host: Host): void;
  /** By group, hosts that are no nodes. */
  others?: Record<string, string>;
}

/** Checks, then fails on the second control-plane node, then on the worker, and then ends. Gives each run's log. */
async function rollThroughFailures(cluster: Cluster, installer: Installer): Promise<string[][]> {
  const { playbook, suffix = "", groups, others = {} } = installer;
  const version = `v1.${cluster.minor - 1}.99${suffix}`;
  const hosts: Record<string, Host> = {};
  // The inventory's order is not that of the names.
  for (const name of ["node9", "node1", "node5"]) {
    await cluster.node({ name, version, controlPlane: name !== "node5" });
    hosts[name] = new Host().set(cluster.hostVars(name));
    installer.equip?.(hosts[name]);
  }
  for (const name of Object.values(others)) hosts[name] = new Host();
  const inventory = temporaryFile("groups.yml", {
    [groups[0]]: { hosts: { node9: null, node1: null } },
    [groups[1]]: { hosts: { node5: null } },
    ...Object.fromEntries(
      Object.entries(others).map(([group, name]) => [group, { hosts: { [name]: null } }]),
    ),
    all: { vars: installer.vars(cluster.sandbox.version + suffix) },
  });
  const log = temporaryFile("log", "");
  const options = {
    playbook,
    env,
    args: ["--inventory", inventory],
    vars: { log, slipway_hosts: undefined },
  };
  const logs: string[][] = [];
  async function run(status: number, broken?: Host, more: PlaybookOptions = {}): Promise<void> {
    broken?.write("broken");
    writeFileSync(log, "");
    const outcome = await confined(hosts, { ...options, ...more }, (all) => cluster.runPlaybook(all));
    expect(outcome.status, outcome.output).toBe(status);
    expect(outcome.output).not.toContain("the-token");
    if (broken) rmSync(broken.path("broken"));
    logs.push(readFileSync(log, "utf8").split("\n").filter(Boolean));
  }

  await run(0, undefined, { check: true });
  // A refused roll must also keep the installer from hosts that are no nodes.
  if (installer.others)
    await run(2, undefined, { vars: { ...options.vars, slipway_target_version: `v1.${cluster.minor}.99` } });
  expect(await cluster.audit.writes()).toEqual([]);
  await run(2, hosts.node1);
  await run(2, hosts.node5);
  await run(0);

  expect(await statesOf(cluster)).toEqual(Array(3).fill(`v${cluster.sandbox.version}${suffix}`));
  return logs;
}

inLane.skipIf(NO_LINUX)("kubespray's roles run in its order, and resume", async ({ cluster }) => {
  const logs = await rollThroughFailures(cluster, {
    playbook: "slipway.k8s.kubespray",
    groups: ["kube_control_plane", "kube_node"],
    others: { etcd: "store" },
    vars: (kube_version) => ({ kube_version }),
  });

  const network = expect.stringMatching(/ network$/);
  expect(logs).toEqual([
    [],
    [],
    ["store etcd", "node9 apply"],
    ["store etcd", "node1 node", network, network, network],
    ["store etcd", "node5 worker", "node9 add-ons"],
  ]);
});

inLane.skipIf(NO_LINUX)("k3s-ansible's role has the token also on a resume", async ({ cluster }) => {
  const logs = await rollThroughFailures(cluster, {
    playbook: "slipway.k8s.k3s_ansible",
    suffix: "+k3s1",
    groups: ["server", "agent"],
    vars: (version) => ({ k3s_version: `v${version}` }),
    equip: (host) => host.write("var/lib/rancher/k3s/server/node-token", "K10abc::server:the-token\n"),
  });

  expect(logs).toEqual([[], ["node9 the-token"], ["node1 the-token"], ["node5 the-token"]]);
});

inLane.skipIf(NO_LINUX)("the RKE2 role installs, and the recipe restarts", async ({ cluster }) => {
  const logs = await rollThroughFailures(cluster, {
    playbook: "slipway.k8s.rke2_role",
    suffix: "+rke2r1",
    groups: ["masters", "workers"],
    vars: (version) => ({ rke2_version: `v${version}` }),
    equip: (host) =>
      host
        .write("version", "old")
        .program("rke2", 'echo "rke2 version $(cat "$ROOT/version") (0a1b2c)"')
        .onRestart(`cat "$ROOT/version" >${host.vars.sandbox_kubelet_file}`),
  });

  expect(logs).toEqual([[], ["node9 server"], ["node1 server"], ["node5 agent"]]);
});
