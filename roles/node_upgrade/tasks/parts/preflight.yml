---
- name: Match
  ansible.builtin.import_tasks: step.yml
  vars:
    slipway__doing: Find each host's node
    slipway__step: match

- name: Keep the nodes
  ansible.builtin.import_tasks: keep_answer.yml

- name: Run the hooks
  ansible.builtin.import_tasks: run_preflight.yml
  when: slipway_node | length > 0

- name: Plan the roll
  ansible.builtin.import_tasks: plan.yml
