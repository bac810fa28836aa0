---
- name: Require a whole version
  ansible.builtin.assert:
    that: slipway_target_version | default('') | string is match('v?[0-9]+[.][0-9]+[.][0-9]+(-rc[0-9]+)?[+]k3s[0-9]+$')
    fail_msg: The k3s recipe needs slipway_target_version to name a release, such as v1.34.3+k3s1.
    quiet: true

- name: Load the recipe's commands
  ansible.builtin.import_tasks: load.yml
