---
# Upgrades a node of a kubeadm cluster to slipway_target_version: kubeadm, the node's components, then the kubelet.
- name: Require a whole version
  ansible.builtin.assert:
    that: slipway_target_version | default('') | string is match('v?[0-9]+[.][0-9]+[.][0-9]+$')
    fail_msg: The kubeadm recipe needs slipway_target_version with its patch level, such as v1.34.3.
    quiet: true

- name: Upgrade with kubeadm
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__kubeadm_version: "{{ slipway_target_version | regex_replace('^v', '') }}"
    slipway__repository_file: >-
      {{ slipway_kubeadm_repository | default('/etc/apt/sources.list.d/kubernetes.list'
         if slipway__package_manager == 'apt-get' else '/etc/yum.repos.d/kubernetes.repo') }}
  block:
    - name: Find the package manager
      ansible.builtin.import_tasks: parts/find_package_manager.yml

    # Each minor version has a package repository of its own.
    - name: Point the package repository at the target's minor version
      ansible.builtin.replace:
        path: "{{ slipway__repository_file }}"
        regexp: "(?<=:/v)[0-9]+[.][0-9]+(?=/)"
        replace: "{{ slipway__kubeadm_version.split('.')[:2] | join('.') }}"
      when: slipway__repository_file | length > 0

    - name: Refresh the package lists
      ansible.builtin.command:
        argv: >-
          {{ ['apt-get', 'update'] if slipway__package_manager == 'apt-get'
             else [slipway__package_manager, 'clean', 'expire-cache'] }}
      changed_when: false

    - name: Install kubeadm
      ansible.builtin.include_tasks: parts/install_held.yml
      vars:
        slipway__packages: [kubeadm]

    - name: Check that kubeadm is at the target version
      ansible.builtin.command: kubeadm version -o short
      register: slipway__kubeadm_installed
      changed_when: false
      failed_when: slipway__kubeadm_installed.stdout | trim != 'v' ~ slipway__kubeadm_version

    - name: Check that the cluster can be upgraded
      ansible.builtin.command: kubeadm upgrade plan v{{ slipway__kubeadm_version }}
      when: slipway_node.first_control_plane | bool
      changed_when: false

    - name: Upgrade the cluster, on its first control-plane node
      ansible.builtin.command: kubeadm upgrade apply --yes v{{ slipway__kubeadm_version }}
      when: slipway_node.first_control_plane | bool
      changed_when: true

    - name: Upgrade this node's components
      ansible.builtin.command: kubeadm upgrade node
      when: not slipway_node.first_control_plane | bool
      changed_when: true

    - name: Install the kubelet and kubectl
      ansible.builtin.include_tasks: parts/install_held.yml
      vars:
        slipway__packages: [kubelet, kubectl]

    - name: Restart the kubelet
      ansible.builtin.systemd_service:
        name: kubelet
        state: restarted
        daemon_reload: true
