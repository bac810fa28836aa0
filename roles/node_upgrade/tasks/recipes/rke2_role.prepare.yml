---
- name: Load the recipe
  ansible.builtin.import_tasks: parts/rke2_load.yml

- name: Take an etcd snapshot
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__recipe_distribution: rke2
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Take it
      ansible.builtin.import_tasks: parts/snapshot.yml
