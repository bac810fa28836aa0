---
- name: Run the prepare hooks
  ansible.builtin.import_tasks: run_hook.yml
  when: slipway_node | length > 0
  vars:
    slipway__hook: prepare

- name: Check
  ansible.builtin.import_tasks: step.yml
  vars:
    slipway__doing: Check that every host is prepared
    slipway__step: prepared
    slipway__reporters: "{{ slipway__members }}"
    slipway__expected: "{{ slipway__begun.hosts | list }}"

- name: Stop the roll
  ansible.builtin.include_tasks: "{{ role_path }}/tasks/finish.yml"
  when: slipway__answer.stopping
