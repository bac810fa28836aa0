import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Manifest } from "../../../sandbox/api.ts";
import { ROOT, temporaryFolder } from "../../../support/process.ts";
import { kubeletTask } from "../../../support/runners.ts";

/** Stand-ins for the installers' roles: the same names, variables and handlers, but they only write a log. */

const note = (words: string): Manifest => ({
  "ansible.builtin.raw": `echo {{ inventory_hostname }} ${words} >> {{ log }}`,
});

/** Fails on a host that has the file `broken`. */
const mayFail = { "ansible.builtin.raw": "test ! -e {{ slipway__root }}/broken" };

const require = (...that: string[]): Manifest => ({ "ansible.builtin.assert": { that, quiet: true } });

const QUIET = `validate_inventory bootstrap_os network_facts upgrade/system-upgrade container-engine download
  kubernetes-apps/kubelet-csr-approver kubernetes/client kubernetes/node-label kubernetes/node-taint
  kubernetes-apps/cluster_roles kubernetes-apps kubernetes-apps/external_cloud_controller kubernetes/preinstall
  kubernetes-apps/policy_controller win_nodes/kubernetes_patch network_plugin/calico/rr
  kubernetes-apps/external_provisioner`;

const KUBESPRAY: Record<string, Manifest> = {
  ...Object.fromEntries(QUIET.split(/\s+/).map((name) => [`${name}/tasks/main.yml`, []])),
  "kubespray_defaults/defaults/main.yml": {
    proxy_disable_env: { ALL_PROXY: "none" },
    first_kube_control_plane: "{{ groups['kube_control_plane'] | first }}",
    deploy_container_engine: true,
    system_upgrade: false,
    skip_downloads: false,
    etcd_deployment_type: "host",
    etcd_events_cluster_enabled: false,
    kube_network_plugin: "calico",
    calico_datastore: "kdd",
    dns_mode: "coredns",
    resolvconf_mode: "host_resolvconf",
  },
  "dynamic_groups/tasks/main.yml": [
    { "ansible.builtin.group_by": { key: "k8s_cluster" }, when: "'etcd' not in group_names" },
  ],
  "etcd/tasks/main.yml": [{ ...note("etcd"), when: "etcd_cluster_setup and 'etcd' in group_names" }],
  "kubernetes/node/tasks/main.yml": [
    { "ansible.builtin.shell": '[ "$ALL_PROXY" = none ]', notify: "Node | restart kubelet" },
    require("ansible_facts.env is defined"),
  ],
  "kubernetes/node/handlers/main.yml": [
    { ...kubeletTask("v{{ kube_version }}"), listen: "Node | restart kubelet" },
  ],
  "kubernetes/control-plane/tasks/main.yml": [
    { ...require("upgrade_cluster_setup"), changed_when: true, notify: "Restart the API server" },
    mayFail,
    note("{{ 'apply' if inventory_hostname == first_kube_control_plane else 'node' }}"),
  ],
  "kubernetes/control-plane/handlers/main.yml": [
    { name: "Restart the API server", ...require("'kube_control_plane' in group_names") },
  ],
  "kubernetes/kubeadm/tasks/main.yml": [mayFail, note("worker")],
  "network_plugin/tasks/main.yml": [note("network")],
  "kubernetes-apps/ingress_controller/tasks/main.yml": [{ ...note("add-ons"), run_once: true }],
};

const RKE2 = {
  "lablabs.rke2/defaults/main.yml": { rke2_type: "{{ 'server' if 'masters' in group_names else 'agent' }}" },
  "lablabs.rke2/tasks/main.yml": [{ "ansible.builtin.fail": { msg: "This would restart every node." } }],
  "lablabs.rke2/tasks/rke2.yml": [
    mayFail,
    { "ansible.builtin.raw": "echo {{ rke2_version }} > {{ slipway__root }}/version" },
    note("{{ rke2_type }}"),
  ],
};

/** Without `token`, it wants what the first server registered in the same run. */
const K3S = [
  require("ansible_facts.service_mgr is defined"),
  { "ansible.builtin.raw": "printf from-this-run", register: "old_token", when: "token is not defined" },
  mayFail,
  note("{{ token if token is defined else hostvars[groups.server[0]].old_token.stdout }}"),
  kubeletTask("{{ k3s_version }}"),
];

/** The environment in which Ansible finds them all. */
export function standInInstallers(): Record<string, string> {
  const folder = temporaryFolder();
  const files = {
    ...Object.fromEntries(
      Object.entries({ ...KUBESPRAY, ...RKE2 }).map(([file, it]) => [`roles/${file}`, it]),
    ),
    "ansible_collections/k3s/orchestration/roles/k3s_upgrade/tasks/main.yml": K3S,
  };
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), JSON.stringify(content));
  }
  return {
    ANSIBLE_ROLES_PATH: join(folder, "roles"),
    ANSIBLE_COLLECTIONS_PATH: `${join(ROOT, "dist/collections")}:${folder}`,
  };
}
