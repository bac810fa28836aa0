---
# An include, since a step that is skipped would still overwrite slipway__answer.
- name: Run the after_uncordon hooks, and settle
  ansible.builtin.include_tasks: after_uncordon.yml
  when: "'after_uncordon' in slipway__begun.hooks"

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
