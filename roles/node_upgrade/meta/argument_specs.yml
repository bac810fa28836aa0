---
# Written by `npm run docs` from src/options/role.
argument_specs:
  main:
    short_description: Take Kubernetes nodes through a rolling upgrade
    description:
      - Plans the roll, and then for each batch of the play cordons, drains, runs your tasks, and uncordons.
      - The playbook slipway.k8s.rolling_upgrade applies this role in the waves that the plan chose.
    author: The slipway maintainers
    options:
      slipway_hosts:
        type: raw
        description: >-
          All hosts of the roll, as an inventory pattern. For the playbook: an extra variable, C(all) if not
          set. Plays of your own each take some of them.
      slipway_upgrade_tasks:
        type: str
        default: ""
        description: >-
          Required. Your task file, or a recipe such as C(recipes/os_patch.yml). A relative path is looked for
          in the working folder, then beside your playbook.
      slipway_upgrade_handlers:
        type: str
        description: A file of handlers for those tasks. For the playbook only, as an extra variable.
      slipway_hooks:
        type: dict
        default: {}
        description: >-
          Task files to run at C(preflight), C(prepare), C(before_drain), C(after_uncordon),
          C(after_control_plane), C(on_failure) and C(on_finish).
      slipway_name:
        type: raw
        default: ""
        description: >-
          The roll's name, such as C(2027-01-patching). A run joins only the roll of that name, and never
          repeats a node that it has done.
      slipway_target_version:
        type: raw
        default: ""
        description: >-
          The kubelet version that nodes must come back at, as a string: C("1.34") or C(v1.34.3). Nodes
          already at it are left out.
      slipway_selector:
        type: str
        default: ""
        description: A label selector. Only hosts whose nodes match are upgraded.
      slipway_needed:
        type: bool
        default: true
        description: False leaves this host out of the roll. A C(preflight) task may set it.
      slipway_canary:
        type: str
        default: ""
        description: The worker to take first, by its host's or node's name.
      slipway_max_unavailable:
        type: raw
        default: 1
        description: >-
          Nodes out at once: a count, or a percentage of the hosts, rounded down. A host may have a lower one
          of its own.
      slipway_pools:
        type: raw
        default: []
        description: >-
          Groups of workers in the order that they go, each C({selector, max_unavailable, soak}). Other
          workers go last.
      slipway_drain:
        type: raw
        default: {}
        description: >-
          Arguments of the C(drain) module. C(ignore_daemonsets) is on; C(force) and C(delete_emptydir_data)
          are off.
      slipway_accept:
        type: raw
        default: []
        description: Findings to go ahead past, each C(CODE) or C(CODE:PATTERN).
      slipway_on_blocked:
        type: str
        default: stop
        description: "C(stop), or C(skip): put a blocked node back, upgrade the others, and fail at the end."
      slipway_gates:
        type: raw
        default: []
        description: Your own gates, which must be open before and after each wave.
      slipway_skip_gates:
        type: raw
        default: []
        description: The names of built-in gates to leave out.
      slipway_soak:
        type: raw
        default: 0
        description: How long gates, nodes and workloads must stay good after each wave.
      slipway_pause_after:
        type: raw
        default: []
        description: "C(canary), C(control_plane), or a list of both: pause once there, as C(slipway pause) would."
      slipway_window:
        type: raw
        default: ""
        description: >-
          When waves may run, such as C({days: [sat, sun], start: "22:00", end: "05:00", timezone:
          Europe/Berlin}).
      slipway_timeout:
        type: raw
        description: >-
          The limit of each wait, and of a drain's time without progress, in which a wait for a Job does not
          count: the drain's C(timeout), or 10 minutes.
      slipway_prefer_upgraded:
        type: bool
        default: true
        description: Steer evicted pods to upgraded nodes, so that most are evicted only once.
      slipway_exclude_from_load_balancers:
        type: raw
        default: auto
        description: >-
          Whether a node leaves the load balancers while it is upgraded. C(auto): where the cluster has a
          Service of type LoadBalancer.
      slipway_load_balancer_wait:
        type: raw
        default: 30s
        description: How long a load balancer needs to let go of a node, or to take it back.
      slipway_report:
        type: str
        default: ""
        description: >-
          A path for an HTML page: the plan under C(--check) or if it is not feasible, and otherwise the
          record.
      slipway_node_name:
        type: raw
        description: >-
          The host's node: its name, hostname label or address, in any case. If not set, the host's name and
          then C(ansible_host) are tried.
      slipway_mountinfo_path:
        type: str
        default: /proc/1/mountinfo
        description: The node's mount table, read with C(become) if it is hidden. Empty consults the API alone.
      slipway_boot_id_path:
        type: str
        default: /proc/sys/kernel/random/boot_id
        description: The host's boot ID, by which statuses from before a reboot are told from new ones.
      slipway_kubeconfig:
        type: raw
        default: ""
        description: The kubeconfig, as a path on the delegate or a mapping. By default, as kubectl finds it.
      slipway_kubeconfig_from:
        type: raw
        default: ""
        description: An inventory pattern of control-plane hosts, from which to take the admin's kubeconfig instead.
      slipway_context:
        type: str
        default: ""
        description: The kubeconfig's context.
      slipway_delegate:
        type: str
        default: localhost
        description: Where the modules run, without C(become).
      slipway_namespace:
        type: str
        default: kube-system
        description: Where the roll's lock, record and history are kept.
      slipway_lock_duration:
        type: raw
        default: 1h
        description: >-
          With a remote delegate, how long the lock outlives a dead run; make it longer than your tasks take.
          Otherwise it is 30 s at most.
      slipway_takeover:
        type: bool
        default: false
        description: Take the lock from another run, which then stops.
      slipway_alertmanager_ca_cert:
        type: str
        description: A file on the delegate with the authority that signed Alertmanager's certificate.
      slipway_alertmanager_headers:
        type: dict
        default: {}
        description: More HTTP headers for Alertmanager, such as Authorization. Never printed.
      slipway_alertmanager_url:
        type: str
        description: Alertmanager's address as the delegate sees it, for the silence hooks. Never printed.
      slipway_become:
        type: bool
        default: true
        description: Whether the recipes run with become.
      slipway_etcd_backup:
        type: raw
        default: auto
        description: >-
          Save etcd or SQLite before the first control-plane node, and stop if that fails. auto only warns
          where the datastore is external. false saves nothing.
      slipway_etcd_backup_dir:
        type: str
        default: /var/lib/slipway/etcd
        description: The folder on the host for the etcd snapshot.
      slipway_etcd_snapshot:
        type: str
        description: The path of the etcd snapshot, for the record. A recipe or your prepare hook sets it.
      slipway_free_space:
        type: int
        default: 500
        description: MiB that must be free wherever the kubeadm, k3s and rke2 recipes write.
      slipway_k3s_binary:
        type: str
        default: /usr/local/bin/k3s
        description: Where K3s is installed.
      slipway_k3s_releases:
        type: str
        default: https://github.com/k3s-io/k3s/releases/download
        description: K3s's releases or a mirror of them, with a folder for each version.
      slipway_k3s_service:
        type: str
        description: The unit to restart. By default k3s or k3s-agent.
      slipway_kubeadm_config:
        type: str
        description: A file on the host with an UpgradeConfiguration, passed to kubeadm as --config.
      slipway_kubeadm_patches:
        type: str
        description: A folder on the host, passed to kubeadm as --patches.
      slipway_kubeadm_repository:
        type: str
        description: >-
          The file that names the Kubernetes package repository. By default it is searched for. Empty leaves
          the repository as it is.
      slipway_package_lock_timeout:
        type: int
        default: 300
        description: Seconds to wait while another program holds a lock of apt or dpkg.
      slipway_reboot:
        type: raw
        default: true
        description: "Whether os_patch reboots: true, false, or if_needed."
      slipway_reboot_command:
        type: str
        description: The command that reboots. By default Ansible's own.
      slipway_reboot_timeout:
        type: int
        default: 900
        description: Seconds for a host to return from its reboot.
      slipway_restart_timeout:
        type: int
        default: 600
        description: >-
          Seconds for the kubelet, K3s or RKE2 to be active again after its restart. Also the limit of an etcd
          snapshot.
      slipway_rke2_environment:
        type: dict
        default: {}
        description: More environment variables for RKE2's install script.
      slipway_rke2_installer:
        type: str
        default: https://get.rke2.io
        description: The URL of RKE2's install script.
      slipway_rke2_installer_checksum:
        type: str
        description: The script's checksum, such as sha256:…
      slipway_silence_duration:
        type: int
        default: 7200
        description: Seconds after which a silence ends by itself, if no run has lifted it.
      slipway_silence_labels:
        type: list
        default:
          - node
          - instance
        description: The alert labels that name a node. Each gets a silence.
      slipway_silence_matchers:
        type: dict
        default: {}
        description: "Labels that an alert must also have to be silenced, such as {cluster: prod}."
      slipway_skip_patched:
        type: bool
        default: false
        description: Whether os_patch leaves out a host that has nothing to install and needs no reboot.
      slipway_upgrade_fixes:
        type: list
        default: []
        description: >-
          Causes of WillNotStart that the upgrade removes itself, such as runtime. A task file may set it in
          its vars.
      slipway_webhook_body:
        type: dict
        description: The JSON to send, in place of the webhook hook's own.
      slipway_webhook_headers:
        type: dict
        default: {}
        description: More HTTP headers for the webhook. Never printed.
      slipway_webhook_url:
        type: str
        description: Where the webhook hook posts its message. Never printed.
