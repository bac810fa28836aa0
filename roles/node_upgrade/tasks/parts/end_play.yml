---
- name: Leave out the other waves, as the roll has paused
  ansible.builtin.meta: end_play
  tags: always
