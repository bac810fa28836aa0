---
- name: Run the after_uncordon hooks, and settle
  when: "'after_uncordon' in slipway__begun.hooks"
  block:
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

- name: Run the on_failure hooks of the nodes that were passed over
  ansible.builtin.include_tasks: run_hook.yml
  when: slipway_node.name in slipway__answer.troubled and not slipway__answer.stopping
  vars:
    slipway__hook: on_failure

- name: Stop the roll
  ansible.builtin.include_tasks: "{{ role_path }}/tasks/finish.yml"
  when: slipway__answer.stopping
  vars:
    slipway__stopping: true
