---
# Upgrades a node of a kubeadm cluster to slipway_target_version: kubeadm, the node's components, then the kubelet.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/kubeadm_load.yml

- name: Upgrade with kubeadm
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway_upgrade_fixes: [kubeadm-flags]
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Download the packages, if prepare has not
      ansible.builtin.command: sh -s download_kubeadm
      when: slipway__recipe_prepared | default('') != 'kubeadm'
      changed_when: true

    - name: Install kubeadm
      ansible.builtin.command: sh -s install_kubeadm
      changed_when: true

    - name: Check that the cluster can be upgraded, if prepare has not
      ansible.builtin.command: sh -s plan_cluster
      when: slipway_node.first_control_plane | bool and slipway__recipe_prepared | default('') != 'kubeadm'
      changed_when: false

    - name: Upgrade the cluster, on its first control-plane node
      ansible.builtin.command: sh -s upgrade_cluster
      when: slipway_node.first_control_plane | bool
      changed_when: true

    - name: Upgrade this node's components
      ansible.builtin.command: sh -s kubeadm_upgrade node
      when: not slipway_node.first_control_plane | bool
      changed_when: true

    - name: Install the kubelet and kubectl
      ansible.builtin.command: sh -s packages install_version kubelet kubectl
      changed_when: true

    - name: Restart the kubelet
      ansible.builtin.command: sh -s restart_unit kubelet
      changed_when: true
