---
- name: Require a whole version
  ansible.builtin.assert:
    that: slipway_target_version | default('') | string is match('v?[0-9]+[.][0-9]+[.][0-9]+(-rc[0-9]+)?[+]rke2r[0-9]+$')
    fail_msg: The rke2 recipe needs slipway_target_version to name a release, such as v1.34.3+rke2r1.
    quiet: true

- name: Load the recipe's commands
  ansible.builtin.import_tasks: load.yml
