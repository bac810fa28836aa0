---
- name: Load kubespray's defaults
  ansible.builtin.import_role:
    name: kubespray_defaults

- name: Upgrade what must come before the workers
  become: "{{ slipway_become | default(true) }}"
  environment: "{{ proxy_disable_env }}"
  block:
    - name: Upgrade the cloud controller
      ansible.builtin.import_role:
        name: kubernetes-apps/external_cloud_controller
      tags: external-cloud-controller

    - name: Upgrade the network plugin
      ansible.builtin.import_role:
        name: network_plugin
      tags: network

    - name: Upgrade the policy controller
      ansible.builtin.import_role:
        name: kubernetes-apps/policy_controller
      tags: policy-controller
