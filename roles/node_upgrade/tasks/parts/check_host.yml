---
- name: Check each host, its task files and its variables
  slipway.k8s.check_host:
    host: "{{ inventory_hostname }}"
  become: true
  register: slipway__host

# It never ends the play: only a meta task's condition reaches the process that loads roles.
- name: Look for roles beside the task files
  ansible.builtin.meta: end_play
  when: >-
    not ansible_play_batch | map('extract', hostvars, ['slipway__host', 'files']) | map('dict2items') | flatten
        | map(attribute='value') | flatten | unique | list | slipway.k8s.search_roles
