---
- name: Run what the module has named, and its handlers
  block:
    - name: Run task files
      block:
        - name: Run your tasks
          ansible.builtin.include_tasks:
            file: "{{ slipway__file }}"
            apply:
              when: lookup('slipway.k8s.run', 'permit')
              # By these marks in a task's command line, the next run finds one that has outlived this run.
              environment: "{{ lookup('slipway.k8s.run', 'mark', 'environment') }}"
              module_defaults:
                ansible.builtin.raw: "{{ lookup('slipway.k8s.run', 'mark', 'raw') if ansible_delegated_vars is not defined else {} }}"
          loop: "{{ slipway__turn.files }}"
          loop_control:
            loop_var: slipway__file
          vars:
            slipway_outcome: "{{ slipway__turn.outcome }}"
          tags: always
      rescue:
        - name: Note the task's failure
          ansible.builtin.import_tasks: note_failure.yml

    # After a failed task too: in a rerun, the task that notified a handler may have nothing to change.
    - name: Run your handlers
      ansible.builtin.meta: flush_handlers
      when: lookup('slipway.k8s.run', 'permit', 'own')
      tags: always
  rescue:
    - name: Note the handler's failure
      ansible.builtin.import_tasks: note_failure.yml
      vars:
        slipway__in_handler: true

- name: Report
  ansible.builtin.import_tasks: report.yml
  vars:
    slipway__at: tasks
    slipway__doing: Wait for nodes, workloads and gates

- name: Go on
  ansible.builtin.import_tasks: go_on.yml
