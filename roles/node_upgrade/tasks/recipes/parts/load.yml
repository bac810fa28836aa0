---
# Joins the settings and host_scripts/ into one script. With it as standard input, `sh -s NAME` calls a function.
# slipway__root stands for / on the host. Only tests set it.
- name: Load the recipe's commands
  ansible.builtin.set_fact:
    slipway__recipe_version: "{{ slipway__recipe_settings.VERSION }}"
    slipway__recipe_k3s: "{{ slipway__recipe_settings.K3S }}"
    slipway__sh: |
      {% for name, value in slipway__recipe_settings.items() %}
      {{ name }}={{ value | string | quote }}
      {% endfor %}
      {% for name in slipway__recipe_scripts %}
      {{ lookup('ansible.builtin.file', 'host_scripts/' ~ name ~ '.sh') }}
      {% endfor %}
      "$@" </dev/null
  vars:
    slipway__recipe_scripts:
      [
        common,
        packages,
        apt,
        dnf,
        os_patch,
        kubeadm_repository,
        kubeadm,
        kubeadm_edits,
        rancher,
        etcd,
        sqlite,
      ]
    slipway__recipe_settings:
      ROOT: "{{ slipway__root | default('') }}"
      VERSION: "{{ slipway_target_version | default('', true) | string | regex_replace('^v', '') }}"
      NODE: "{{ slipway_node.name | default('') }}"
      RESUMED: "{{ slipway_node.resumed | default(false) | bool | lower }}"
      ACCEPT: "{{ [slipway_accept | default([], true)] | flatten | join(',') }}"
      KUBELET_VERSION: "{{ slipway_node.kubelet_version | default('', true) }}"
      CONTROL_PLANE: "{{ slipway_node.control_plane | default(false) | bool | lower }}"
      ETCD: "{{ slipway_node.etcd | default(false) | bool | lower }}"
      FREE_SPACE: "{{ slipway_free_space | default(500) | int }}"
      LOCK_TIMEOUT: "{{ slipway_package_lock_timeout | default(300) | int }}"
      RESTART_TIMEOUT: "{{ slipway_restart_timeout | default(600) | int }}"
      REBOOT: "{{ slipway_reboot | default(true) | lower }}"
      REPOSITORY: "{{ slipway_kubeadm_repository | default('search') or '' }}"
      CONFIG: "{{ slipway_kubeadm_config | default('', true) }}"
      PATCHES: "{{ slipway_kubeadm_patches | default('', true) }}"
      K3S: "{{ slipway_k3s_binary | default(slipway__root | default('') ~ '/usr/local/bin/k3s') }}"
      K3S_SERVICE: "{{ slipway_k3s_service | default('', true) }}"
      SNAPSHOTS: "{{ slipway_etcd_backup_dir | default(slipway__root | default('') ~ '/var/lib/slipway/etcd', true) }}"
