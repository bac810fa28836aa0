---
# Checks that the upgrade can work here, and changes nothing on the host.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/k3s_load.yml

- name: Check for the K3s upgrade
  become: "{{ slipway_become | default(true) }}"
  check_mode: false
  vars:
    slipway__recipe_distribution: k3s
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Look at the installation
      ansible.builtin.import_tasks: parts/survey.yml

    - name: Check the disk
      ansible.builtin.command: sh -s check_k3s_room
      changed_when: false

    - name: Check that the release exists
      ansible.builtin.import_tasks: parts/k3s_download.yml
      vars:
        slipway__recipe_probe: true

    - name: Check for an etcd snapshot
      ansible.builtin.import_tasks: parts/snapshot_check.yml
