---
- name: Load the recipe
  ansible.builtin.import_tasks: parts/rke2_load.yml

- name: Require one version
  ansible.builtin.assert:
    that: rke2_version | default('') == 'v' ~ slipway__recipe_version
    fail_msg: The role installs rke2_version, so that must be v{{ slipway__recipe_version }}, as slipway_target_version is.
    quiet: true

- name: Check for the RKE2 role's upgrade
  become: "{{ slipway_become | default(true) }}"
  check_mode: false
  vars:
    slipway__recipe_distribution: rke2
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Look at the installation
      ansible.builtin.import_tasks: parts/survey.yml

    - name: Check for an etcd snapshot
      ansible.builtin.import_tasks: parts/snapshot_check.yml
