---
- name: Load the recipe
  ansible.builtin.import_tasks: parts/k3s_load.yml

- name: Take an etcd snapshot
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__recipe_distribution: k3s
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Take it
      ansible.builtin.import_tasks: parts/snapshot.yml
