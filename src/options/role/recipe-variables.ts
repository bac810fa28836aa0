/** What the recipes and the ready hooks read, without the prefix `slipway_`. */
export const recipeVariables = {
  alertmanager_ca_cert: {
    type: "str",
    description: "A file on the delegate with the authority that signed Alertmanager's certificate.",
  },
  alertmanager_headers: {
    type: "dict",
    default: {},
    description: "More HTTP headers for Alertmanager, such as Authorization. Never printed.",
  },
  alertmanager_url: {
    type: "str",
    description: "Alertmanager's address as the delegate sees it, for the silence hooks. Never printed.",
  },
  become: { type: "bool", default: true, description: "Whether the recipes run with become." },
  etcd_backup: {
    type: "raw",
    default: "auto",
    description:
      "Save etcd or SQLite before the first control-plane node, and stop if that fails. auto only warns where the datastore is external. false saves nothing.",
  },
  etcd_backup_dir: {
    type: "str",
    default: "/var/lib/slipway/etcd",
    description: "The folder on the host for the etcd snapshot.",
  },
  etcd_snapshot: {
    type: "str",
    description: "The path of the etcd snapshot, for the record. A recipe or your prepare hook sets it.",
  },
  free_space: {
    type: "int",
    default: 500,
    description: "MiB that must be free wherever the kubeadm, k3s and rke2 recipes write.",
  },
  k3s_binary: { type: "str", default: "/usr/local/bin/k3s", description: "Where K3s is installed." },
  k3s_releases: {
    type: "str",
    default: "https://github.com/k3s-io/k3s/releases/download",
    description: "K3s's releases or a mirror of them, with a folder for each version.",
  },
  k3s_service: { type: "str", description: "The unit to restart. By default k3s or k3s-agent." },
  kubeadm_config: {
    type: "str",
    description: "A file on the host with an UpgradeConfiguration, passed to kubeadm as --config.",
  },
  kubeadm_patches: { type: "str", description: "A folder on the host, passed to kubeadm as --patches." },
  kubeadm_repository: {
    type: "str",
    description:
      "The file that names the Kubernetes package repository. By default it is searched for. Empty leaves the repository as it is.",
  },
  package_lock_timeout: {
    type: "int",
    default: 300,
    description: "Seconds to wait while another program holds a lock of apt or dpkg.",
  },
  reboot: {
    type: "raw",
    default: true,
    description: "Whether os_patch reboots: true, false, or if_needed.",
  },
  reboot_command: { type: "str", description: "The command that reboots. By default Ansible's own." },
  reboot_timeout: { type: "int", default: 900, description: "Seconds for a host to return from its reboot." },
  restart_timeout: {
    type: "int",
    default: 600,
    description:
      "Seconds for the kubelet, K3s or RKE2 to be active again after its restart. Also the limit of an etcd snapshot.",
  },
  rke2_environment: {
    type: "dict",
    default: {},
    description: "More environment variables for RKE2's install script.",
  },
  rke2_installer: {
    type: "str",
    default: "https://get.rke2.io",
    description: "The URL of RKE2's install script.",
  },
  rke2_installer_checksum: { type: "str", description: "The script's checksum, such as sha256:…" },
  silence_duration: {
    type: "int",
    default: 7200,
    description: "Seconds after which a silence ends by itself, if no run has lifted it.",
  },
  silence_labels: {
    type: "list",
    default: ["node", "instance"],
    description: "The alert labels that name a node. Each gets a silence.",
  },
  silence_matchers: {
    type: "dict",
    default: {},
    description: "Labels that an alert must also have to be silenced, such as {cluster: prod}.",
  },
  skip_patched: {
    type: "bool",
    default: false,
    description: "Whether os_patch leaves out a host that has nothing to install and needs no reboot.",
  },
  upgrade_fixes: {
    type: "list",
    default: [],
    description:
      "Causes of WillNotStart that the upgrade removes itself, such as runtime. A task file may set it in its vars.",
  },
  webhook_body: { type: "dict", description: "The JSON to send, in place of the webhook hook's own." },
  webhook_headers: {
    type: "dict",
    default: {},
    description: "More HTTP headers for the webhook. Never printed.",
  },
  webhook_url: { type: "str", description: "Where the webhook hook posts its message. Never printed." },
} as const;
