---
# Every call of the module: what the hosts report goes in, and slipway__answer comes out.
- name: "{{ slipway__doing }}"
  module_defaults:
    slipway.k8s.roll: >-
      {{ slipway__connection | combine(slipway__roll, {} if slipway__step in ['match', 'begin'] else slipway__patience) }}
  slipway.k8s.roll:
    in_role: true
    step: "{{ slipway__step }}"
    then: "{{ slipway__then | default('') }}"
    run: "{{ slipway__begun.run | default('') }}"
    nodes: "{{ slipway__nodes | default(slipway__answer.wave | default([])) }}"
    errors: "{{ slipway__answer.errors | default([]) }}"
    pausing: "{{ slipway__answer.pausing | default(false) }}"
    troubled: "{{ slipway__troubled | default(slipway__answer.troubled | default({})) }}"
    hosts: >-
      {{ slipway__reporters | default(slipway__members) | map('extract', hostvars) | selectattr('slipway__host', 'defined')
         | map(attribute='slipway__host.report') | list + slipway__others | default([]) }}
    expected_hosts: "{{ slipway__expected | default([]) }}"
    batches: "{{ slipway__batches | default({}) }}"
  register: slipway__answer
  run_once: true # noqa: run-once[task]
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false
