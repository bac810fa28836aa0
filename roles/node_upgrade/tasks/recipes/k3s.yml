---
# Upgrades K3s by replacing its binary. Its install script would rewrite the unit, and lose the flags in it.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/k3s_load.yml

- name: Upgrade K3s
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__recipe_distribution: k3s
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Look at the installation, if prepare has not
      ansible.builtin.import_tasks: parts/survey.yml
      when: slipway__recipe_prepared | default('') != 'k3s'

    - name: Download the release, if prepare has not
      ansible.builtin.import_tasks: parts/k3s_download.yml
      when: slipway__recipe_prepared | default('') != 'k3s'

    - name: Replace the binary
      ansible.builtin.command: sh -s replace_k3s
      changed_when: true

    - name: Restart K3s
      ansible.builtin.command: sh -s restart_unit {{ slipway__recipe_host.unit | quote }}
      changed_when: true
