---
- name: Run the preflight hooks
  ansible.builtin.import_tasks: run_hook.yml
  vars:
    slipway__hook: preflight

- name: Note what the preflight found
  ansible.builtin.set_fact:
    slipway__host: "{{ slipway__host | combine({'report': slipway__found}, recursive=true) }}"
  vars:
    slipway__found:
      node: "{{ slipway_node.name }}"
      needed: "{{ slipway_needed }}"
      warnings: "{{ slipway_warnings | default([]) }}"
