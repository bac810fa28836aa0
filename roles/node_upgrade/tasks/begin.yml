---
- name: Begin the roll, whatever the play does with errors
  ignore_errors: false
  ignore_unreachable: false
  any_errors_fatal: false
  vars:
    slipway__others: "{{ slipway__later.results | default([]) | map(attribute='report') | list }}"
    slipway__reporters: "{{ ansible_play_batch }}"
    slipway__expected: "{{ ansible_play_hosts_all }}"
  block:
    - name: Check the hosts
      ansible.builtin.import_tasks: parts/check_host.yml

    - name: Check the hosts of later batches
      slipway.k8s.check_host:
        host: "{{ item }}"
      loop: "{{ slipway__play.hosts | default(ansible_play_hosts_all) | reject('in', ansible_play_batch) | list }}"
      delegate_to: "{{ item }}"
      become: true
      register: slipway__later
      run_once: true # noqa: run-once[task]

    - name: See whether a host has preflight hooks
      ansible.builtin.set_fact:
        slipway__has_preflight: >-
          {{ ansible_play_batch | map('extract', hostvars, ['slipway__host', 'files'])
             | map(attribute='preflight', default=[]) | flatten | length > 0 }}
      run_once: true # noqa: run-once[task]

    - name: Plan the roll
      ansible.builtin.import_tasks: parts/plan.yml
      when: not slipway__has_preflight | bool

    # Even a task that is skipped takes a process for each host.
    - name: Leave out the hooks if there are none
      ansible.builtin.meta: end_play
      when: slipway__may_end_play is defined and not slipway__has_preflight | bool and 'prepare' not in slipway__begun.hooks

    - name: Run the preflight hooks, and plan the roll
      ansible.builtin.include_tasks: parts/preflight.yml
      when: slipway__has_preflight | bool

    - name: Run the prepare hooks
      ansible.builtin.include_tasks: parts/prepare.yml
      when: "'prepare' in slipway__answer.hooks"
