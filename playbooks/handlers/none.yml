---
# Never notified. Ansible warns of a file without a task.
- name: Stand in for slipway_upgrade_handlers
  ansible.builtin.meta: noop
