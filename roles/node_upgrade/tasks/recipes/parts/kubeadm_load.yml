---
- name: Require a whole version
  ansible.builtin.assert:
    that: slipway_target_version | default('') | string is match('v?[0-9]+[.][0-9]+[.][0-9]+$')
    fail_msg: The kubeadm recipe needs slipway_target_version with its patch level, such as v1.34.3.
    quiet: true

- name: Load the recipe's commands
  ansible.builtin.import_tasks: load.yml
