---
# Checks that the upgrade can work here, and changes nothing on the host.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/kubeadm_load.yml

- name: Check for kubeadm's upgrade
  become: "{{ slipway_become | default(true) }}"
  check_mode: false
  vars:
    slipway__recipe_distribution: kubeadm
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Check the version, settings, packages and disk
      ansible.builtin.command: sh -s check_kubeadm
      register: slipway__recipe_check
      changed_when: false

    - name: Note the warnings
      ansible.builtin.import_tasks: parts/note_warnings.yml

    - name: Check for an etcd snapshot
      ansible.builtin.import_tasks: parts/snapshot_check.yml
