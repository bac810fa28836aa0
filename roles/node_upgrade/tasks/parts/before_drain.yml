---
- name: Run the before_drain hooks
  ansible.builtin.import_tasks: run_hook.yml
  when: slipway_node.name in slipway__answer.passed
  vars:
    slipway__hook: before_drain

- name: Drain
  ansible.builtin.import_tasks: step.yml
  vars:
    slipway__doing: Drain the nodes
    slipway__step: drain
