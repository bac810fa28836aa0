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
      register: slipway__recipe_replaced
      changed_when: true

    # The node may also fail later, when the roll waits for it.
    - name: Say where the old binary is
      ansible.builtin.debug:
        msg: "{{ slipway__recipe_replaced.stdout | default('') }}"

    - name: Restart K3s
      ansible.builtin.command: sh -s restart_k3s {{ slipway__recipe_host.unit | quote }}
      changed_when: true
