---
- name: Read the host
  ansible.builtin.import_tasks: read_host.yml
  vars:
    slipway__reading: "{{ 'Reread the mount table until they have gone' if slipway__reread is defined else 'Read the mount table' }}"

- name: Ask for the permit
  ansible.builtin.import_tasks: step.yml
  vars:
    slipway__doing: Wait for volumes to unmount, and check that the nodes may be upgraded
    slipway__step: upgrade
