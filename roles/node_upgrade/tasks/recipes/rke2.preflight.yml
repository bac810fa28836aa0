---
# Checks that the upgrade can work here, and changes nothing on the host.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/rke2_load.yml

- name: Check for the RKE2 upgrade
  become: "{{ slipway_become | default(true) }}"
  check_mode: false
  vars:
    slipway__recipe_distribution: rke2
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Choose how to install
      ansible.builtin.import_tasks: parts/rke2_settings.yml

    - name: Check the disk
      ansible.builtin.command: sh -s check_rke2_room
      changed_when: false

    - name: Check that the release exists
      ansible.builtin.import_tasks: parts/rke2_download.yml
      vars:
        slipway__recipe_probe: true

    - name: Check for an etcd snapshot
      ansible.builtin.import_tasks: parts/snapshot_check.yml
