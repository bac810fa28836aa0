---
- name: Run the hook {{ slipway__turn.step }}
  ansible.builtin.include_tasks:
    file: "{{ slipway__hook_file }}"
    apply:
      tags: always
      # The last hooks are due for a host that is lost, too.
      ignore_unreachable: "{{ slipway__turn.step in ['on_failure', 'on_finish'] }}"
  loop: "{{ slipway__turn.hooks }}"
  loop_control:
    loop_var: slipway__hook_file
  tags: always
