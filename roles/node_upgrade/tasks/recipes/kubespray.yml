---
# What kubespray runs on a node between its drain and its uncordon. The playbook slipway.k8s.kubespray does the rest.
- name: Load kubespray's defaults
  ansible.builtin.import_role:
    name: kubespray_defaults

- name: Upgrade with kubespray
  become: "{{ slipway_become | default(true) }}"
  environment: "{{ proxy_disable_env }}"
  vars:
    # kubespray replaces the runtime, and writes the kubelet's flags and configuration from its variables.
    slipway_upgrade_fixes: >-
      {{ (['runtime'] if deploy_container_engine | default(true) | bool else [])
         + ([] if kubelet_custom_flags | default([]) else ['kubelet-flags', 'kubeadm-flags'])
         + ([] if kubelet_fail_cgroup_v1 | default(true) | bool else ['cgroup-v1']) }}
  block:
    - name: Patch the system, if system_upgrade is set
      ansible.builtin.import_role:
        name: upgrade/system-upgrade
      tags: system-upgrade

    - name: Download again after its reboot
      ansible.builtin.import_role:
        name: download
      when: system_upgrade and system_upgrade_reboot != 'never' and not skip_downloads
      tags: download

    - name: Upgrade the approver of certificate requests
      ansible.builtin.import_role:
        name: kubernetes-apps/kubelet-csr-approver
      when: "'kube_control_plane' in group_names"
      tags: kubelet-csr-approver

    - name: Upgrade the container runtime
      ansible.builtin.import_role:
        name: container-engine
      when: deploy_container_engine
      tags: container-engine

    - name: Upgrade the kubelet
      ansible.builtin.import_role:
        name: kubernetes/node
      tags: node

    - name: Upgrade the control plane
      ansible.builtin.import_role:
        name: kubernetes/control-plane
      vars:
        upgrade_cluster_setup: true
      when: "'kube_control_plane' in group_names"
      tags: control-plane

    - name: Update the admin's kubeconfig
      ansible.builtin.import_role:
        name: kubernetes/client
      when: "'kube_control_plane' in group_names"
      tags: client

    - name: Upgrade the worker
      ansible.builtin.import_role:
        name: kubernetes/kubeadm
      when: "'kube_control_plane' not in group_names"
      tags: kubeadm

    - name: Label the node
      ansible.builtin.import_role:
        name: kubernetes/node-label
      tags: node-label

    - name: Taint the node
      ansible.builtin.import_role:
        name: kubernetes/node-taint
      tags: node-taint

    - name: Update the cluster's roles
      ansible.builtin.import_role:
        name: kubernetes-apps/cluster_roles
      when: "'kube_control_plane' in group_names"
      tags: cluster-roles

    - name: Upgrade the storage drivers
      ansible.builtin.import_role:
        name: kubernetes-apps
      when: "'kube_control_plane' in group_names"
      tags: csi-driver
