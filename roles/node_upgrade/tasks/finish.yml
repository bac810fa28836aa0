---
- name: Check the volumes, and close the roll
  module_defaults:
    slipway.k8s.roll: "{{ slipway_connection | combine(slipway_patience, slipway_roll) }}"
  slipway.k8s.roll:
    step: finish
    run: "{{ slipway_begun.run }}"
  register: slipway_finish
  when: slipway_begun.run is defined
  run_once: true # noqa: run-once[task]
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ slipway_finish.msg | default(slipway_begun.msg) }}"
  run_once: true # noqa: run-once[task]
