---
# For the playbook's first play, which has all hosts, and so as few tasks as can be.
- name: Begin the roll, whatever the play does with errors
  ignore_errors: false
  ignore_unreachable: false
  any_errors_fatal: false
  block:
    - name: Open the turn
      ansible.builtin.import_tasks: parts/advance.yml
      vars:
        slipway__at: opening
        slipway__doing: Begin
    - name: Check and plan
      ansible.builtin.import_tasks: parts/check.yml
