---
- name: Keep the answer for later plays and batches
  ansible.builtin.set_fact:
    slipway__run: "{{ slipway__answer }}"
  run_once: true # noqa: run-once[task]
  delegate_to: localhost
  delegate_facts: true
