---
# One batch's turn. The module says what the hosts are to do; where that takes more rounds, round.yml repeats itself.
# Only single tasks have the tag `always`: a block or an import would hand it down to the user's.
- name: Take this batch's turn, whatever the play does with errors
  ignore_errors: false
  ignore_unreachable: false
  any_errors_fatal: false
  block:
    - name: Cordon and drain
      ansible.builtin.import_tasks: parts/report.yml
      vars:
        slipway__at: opening
        slipway__doing: Cordon and drain
    - name: Ask for the permit
      ansible.builtin.import_tasks: parts/report.yml
      vars:
        slipway__at: reading
        slipway__doing: Wait for volumes to unmount
    - name: Upgrade, verify and settle
      ansible.builtin.import_tasks: parts/round.yml
