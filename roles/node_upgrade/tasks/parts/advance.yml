---
- name: "{{ slipway__doing }}"
  slipway.k8s.roll:
    step: advance
    at: "{{ slipway__at }}"
  run_once: true # noqa: run-once[task]
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false
  tags: always
