---
- name: Run the after_uncordon hooks
  ansible.builtin.import_tasks: run_hook.yml
  when: slipway_node.name in slipway__answer.passed
  vars:
    slipway__hook: after_uncordon

- name: Settle
  ansible.builtin.import_tasks: step.yml
  vars:
    slipway__doing: Wait for workloads and gates
    slipway__step: settle
