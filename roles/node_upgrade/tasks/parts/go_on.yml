---
- name: Go on, if this turn has more to do
  ansible.builtin.include_tasks: "{{ role_path }}/tasks/parts/{{ lookup('slipway.k8s.run', 'due') }}"
  when: lookup('slipway.k8s.run', 'due') != ''
  tags: always
