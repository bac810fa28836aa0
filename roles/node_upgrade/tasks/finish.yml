---
- name: Check the volumes, and close the roll
  module_defaults:
    slipway.k8s.roll: "{{ slipway__connection | combine(slipway__patience, slipway__roll) }}"
  slipway.k8s.roll:
    step: finish
    run: "{{ slipway__begun.run }}"
  register: slipway__finish
  when: slipway__begun.run is defined
  run_once: true # noqa: run-once[task]
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ slipway__finish.msg | default(slipway__begun.msg) }}"
  run_once: true # noqa: run-once[task]
