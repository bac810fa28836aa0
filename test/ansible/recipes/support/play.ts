import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Manifest } from "../../../sandbox/api.ts";
import { ROOT, temporaryFolder } from "../../../support/process.ts";
import { runPlaybook, type PlaybookOptions, type PlaybookOutcome } from "../../../support/runners.ts";
import type { Host } from "./host.ts";

const DANGEROUS = "apt-get apt-mark dpkg dnf yum rpm systemctl reboot shutdown kubeadm crictl needrestart";

/** Runs a playbook on these hosts. A task that escapes its host's PATH finds only traps, and fails the test. */
export async function confined(
  hosts: Record<string, Host>,
  options: PlaybookOptions,
  start: (options: PlaybookOptions) => Promise<PlaybookOutcome> = runPlaybook,
): Promise<PlaybookOutcome> {
  const traps = temporaryFolder();
  const sprung = join(traps, "sprung");
  for (const name of DANGEROUS.split(" "))
    writeFileSync(join(traps, name), `#!/bin/sh\necho "${name} $*" >>'${sprung}'\nexit 99\n`, {
      mode: 0o755,
    });
  for (const { vars, root, folder } of Object.values(hosts))
    expect({ ...vars, ...options.vars }).toMatchObject({
      slipway__root: root,
      slipway_become: false,
      ansible_python_interpreter: join(folder, "python"),
    });
  const inventory = Object.fromEntries(Object.entries(hosts).map(([name, { vars }]) => [name, vars]));
  const outcome = await start({ ...options, hosts: inventory, path: [traps] });
  expect(existsSync(sprung) ? readFileSync(sprung, "utf8") : "", "calls that left their host").toBe("");
  return outcome;
}

export const STAGES = ["preflight", "prepare", "upgrade"];

export interface HostOutcome {
  needed: boolean;
  warnings: string[];
  snapshot: string;
  /** "STAGE: MESSAGE", or empty. */
  failure: string;
}

/** Runs a recipe's files in the role's order, without a cluster. A host that fails goes no further. */
export async function runRecipe<Name extends string>(
  recipe: string,
  hosts: Record<Name, Host>,
  { stages = STAGES, vars = {}, check = false }: { stages?: string[]; vars?: Manifest; check?: boolean } = {},
): Promise<Record<Name, HostOutcome>> {
  const folder = join(ROOT, "roles/node_upgrade/tasks/recipes");
  const error = "{{ ansible_failed_result.stderr | default(ansible_failed_result.msg, true) }}";
  const tasks = stages.map((stage) => ({
    when: "failure is not defined and slipway_needed | default(true)",
    environment: { STAGE: stage },
    block: [
      { include_tasks: join(folder, stage === "upgrade" ? `${recipe}.yml` : `${recipe}.${stage}.yml`) },
    ],
    rescue: [{ set_fact: { failure: `${stage}: ${error}` } }],
  }));
  const outcome = `{'needed': slipway_needed | default(true), 'warnings': slipway_warnings | default([]),
    'snapshot': slipway_etcd_snapshot | default(''), 'failure': failure | default('')}`;
  const report = {
    debug: { msg: `OUTCOME {{ inventory_hostname }} {{ ${outcome} | to_json | b64encode }}` },
  };
  const play = { hosts: "nodes", gather_facts: false, tasks: [...tasks, report] };
  for (const host of Object.values<Host>(hosts)) host.set({ slipway_node: node(), ...vars, ...host.vars });
  const { output } = await confined(hosts, { playbook: [play], check });
  const found = [...output.matchAll(/OUTCOME (\w+) ([\w+/=]+)/g)];
  expect(found.length, output).toBe(Object.keys(hosts).length);
  return Object.fromEntries(found.map(([, name, json]) => [name, JSON.parse(atob(json!))]));
}

/** What the role tells a recipe of its node: by default, a worker at 1.33. */
export const node = (more: Manifest = {}) => ({
  control_plane: false,
  first_control_plane: false,
  etcd: false,
  kubelet_version: "v1.33.5",
  ...more,
});

export const CONTROL = { slipway_node: node({ control_plane: true, etcd: true }) };
export const FIRST = { slipway_node: node({ control_plane: true, etcd: true, first_control_plane: true }) };

export const failuresOf = (outcomes: Record<string, HostOutcome>) =>
  Object.fromEntries(
    Object.entries(outcomes).flatMap(([name, { failure }]) => (failure ? [[name, failure]] : [])),
  );

export const like = (pattern: RegExp) => expect.stringMatching(new RegExp(pattern, "s"));
