---
# In place of k3s-ansible's upgrade playbook, with the same inventory.
- name: Upgrade the cluster with k3s-ansible's role
  ansible.builtin.import_playbook: rolling_upgrade.yml
  vars:
    slipway_hosts: "{{ server_group | default('server') }}:{{ agent_group | default('agent') }}"
    slipway_upgrade_tasks: recipes/k3s_ansible.yml
    slipway_target_version: "{{ k3s_version }}"
