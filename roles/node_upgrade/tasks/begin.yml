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

    - name: Run the preflight hooks
      ansible.builtin.include_tasks: parts/preflight.yml
      when: slipway__host.files.preflight | default([]) | length > 0

    - name: Plan the roll, and take its lock
      ansible.builtin.import_tasks: parts/step.yml
      vars:
        slipway__doing: Plan the roll, and take its lock
        slipway__step: begin

    - name: Keep the plan
      ansible.builtin.import_tasks: parts/keep_answer.yml

    - name: Run the prepare hooks
      ansible.builtin.include_tasks: parts/prepare.yml
      when: "'prepare' in slipway__answer.hooks"
