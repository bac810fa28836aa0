---
- name: Load the recipe
  ansible.builtin.import_tasks: parts/k3s_load.yml

- name: Require one version
  ansible.builtin.assert:
    that: k3s_version | default('') == 'v' ~ slipway__recipe_version
    fail_msg: k3s-ansible installs k3s_version, so that must be v{{ slipway__recipe_version }}, as slipway_target_version is.
    quiet: true

- name: Check for k3s-ansible's upgrade
  become: "{{ slipway_become | default(true) }}"
  check_mode: false
  vars:
    slipway__recipe_distribution: k3s
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    # The role would take it from what the first server registered in this run, which a resumed roll lacks.
    - name: Read the token from the first server
      ansible.builtin.command:
        argv:
          [cut, "-d:", -f4, "{{ k3s_server_location | default(slipway__recipe_usual) }}/server/node-token"]
        stdin: ""
      delegate_to: "{{ groups[server_group | default('server')] | first }}"
      vars:
        slipway__recipe_usual: "{{ slipway__root | default('') }}/var/lib/rancher/k3s"
      when: token is not defined
      register: slipway__recipe_token
      changed_when: false
      failed_when: false
      no_log: true

    - name: Require a token
      ansible.builtin.fail:
        msg: The variable token is not set, and server/node-token cannot be read on the first server.
      when: token is not defined and not slipway__recipe_token.stdout | default('')

    - name: Hand the token to the role
      ansible.builtin.set_fact:
        token: "{{ slipway__recipe_token.stdout }}"
      when: token is not defined
      no_log: true

    - name: Check for an etcd snapshot
      ansible.builtin.import_tasks: parts/snapshot_check.yml
