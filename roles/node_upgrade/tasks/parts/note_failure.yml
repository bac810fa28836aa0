---
# A failed include sets neither of Ansible's two variables.
- name: Note the failure, for the next step to act on
  ansible.builtin.set_fact:
    slipway__host: "{{ slipway__host | combine({'report': {'node': slipway_node.name | default(''), 'error': slipway__error}}, recursive=true) }}"
  vars:
    slipway__task: "{{ ansible_failed_task | default({}) }}"
    slipway__result: "{{ ansible_failed_result | default({}) }}"
    slipway__error:
      task: "{{ slipway__task.name | default('') or slipway__task.action | default('an include of ' ~ slipway__hook) }}"
      error: >-
        {{ 'hidden by no_log' if slipway__task.no_log | default(false) or slipway__result._ansible_no_log | default(false)
           else (slipway__result.stderr | default('') or slipway__result.msg | default('see the output above')) | string }}
      in_handler: "{{ slipway__in_handler | default(false) }}"
