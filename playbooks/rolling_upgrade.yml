---
- name: Check the hosts, plan the roll and take its lock
  ansible.builtin.import_playbook: parts/begin.yml

- name: Upgrade the nodes, wave by wave
  ansible.builtin.import_playbook: parts/waves.yml
