---
- name: Find each host's node name, upgrade tasks and variables
  ansible.builtin.set_fact:
    slipway__asked_node: "{{ slipway_node_name | default('') }}"
    slipway__has_tasks: "{{ slipway__tasks_file | length > 0 }}"
    slipway__variables: "{{ query('ansible.builtin.varnames', '^slipway_[^_]') }}"

- name: Check that the upgrade tasks can be read
  ansible.builtin.assert:
    that:
      - slipway__lacking | length == 0
      - lookup('ansible.builtin.file', slipway__tasks_file) is regex('(?m)^\s*(-\s|\[\s*[^]\s])')
    fail_msg: >-
      slipway_upgrade_tasks must name a file that holds a list of tasks, to be run on each drained node.
      For {{ slipway__lacking[0] | default(inventory_hostname) }} it does not
      ({{ slipway_upgrade_tasks | default('not set', true) }}). Nothing was changed.
    quiet: true
  vars:
    slipway__lacking: >-
      {{ ansible_play_batch | map('extract', hostvars) | rejectattr('slipway__has_tasks')
         | map(attribute='inventory_hostname') | list }}
  run_once: true # noqa: run-once[task]

# A syntax error or an unknown module would otherwise show only on the first drained node.
- name: Load the upgrade tasks without running them
  ansible.builtin.include_tasks:
    file: "{{ slipway__tasks_file }}"
    apply:
      when: false
      tags: [never]

- name: Plan the roll, and take its lock
  module_defaults:
    slipway.k8s.roll: "{{ slipway__connection | combine(slipway__roll) }}"
  slipway.k8s.roll:
    step: begin
    hosts: >-
      [{% for host in ansible_play_hosts_all %}{{ {
        'name': host,
        'node': hostvars[host].slipway__asked_node | default(hostvars[host].slipway_node_name | default('')),
        'address': hostvars[host].ansible_host | default('')
      } | to_json }}{{ '' if loop.last else ',' }}{% endfor %}]
    variables: "{{ ansible_play_batch | map('extract', hostvars, 'slipway__variables') | flatten | unique | list }}"
    max_unavailable: "{{ slipway_max_unavailable }}"
    takeover: "{{ slipway_takeover }}"
  register: slipway__plan
  run_once: true # noqa: run-once[task]
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false

- name: Keep the plan
  ansible.builtin.set_fact:
    slipway__run: "{{ slipway__plan }}"
  run_once: true # noqa: run-once[task]
  delegate_to: localhost
  delegate_facts: true

- name: Show the plan
  ansible.builtin.debug:
    msg: >-
      {{ slipway__plan.msg }}{% for wave in slipway__plan.waves %} [{{ wave | join(', ') }}]{% endfor %}
  run_once: true # noqa: run-once[task]
