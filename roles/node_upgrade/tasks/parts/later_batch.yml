---
# With serial, these hosts had no turn before the plan. The cordon acts on what they report.
- name: Check and prepare, whatever the play does with errors
  ignore_unreachable: false
  any_errors_fatal: false
  block:
    - name: Check the hosts
      ansible.builtin.import_tasks: check_host.yml

    - name: Run the preflight hooks
      ansible.builtin.include_tasks: run_preflight.yml
      when: slipway__host.files.preflight | default([]) | length > 0

    - name: Run the prepare hooks
      ansible.builtin.include_tasks: run_hook.yml
      when:
        - "'prepare' in slipway__begun.hooks and slipway__host.report.needed | bool"
        - slipway__host.report.problems | length == 0 and slipway__host.report.error is not defined
      vars:
        slipway__hook: prepare
