---
- name: Plan the roll, and take its lock
  ansible.builtin.import_tasks: step.yml
  vars:
    slipway__doing: Plan the roll, and take its lock
    slipway__step: begin

- name: Keep the plan
  ansible.builtin.import_tasks: keep_answer.yml
