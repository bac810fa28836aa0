---
# In place of a run of the role lablabs.rke2 with a new rke2_version, with the same inventory.
- name: Upgrade the cluster with the RKE2 role
  ansible.builtin.import_playbook: rolling_upgrade.yml
  vars:
    slipway_hosts: "{{ rke2_servers_group_name | default('masters') }}:{{ rke2_agents_group_name | default('workers') }}"
    slipway_upgrade_tasks: recipes/rke2_role.yml
    slipway_target_version: "{{ rke2_version }}"
