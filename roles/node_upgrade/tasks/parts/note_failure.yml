---
# A failed include sets neither of Ansible's two variables. What a task printed may hold a secret, and is never stored.
- name: Note the failure
  slipway.k8s.read_host:
    at: tasks
    failure:
      task: "{{ slipway__task.name | default('') or slipway__task.action | default('an include of ' ~ slipway__turn.step) }}"
      error: "{{ 'exit status ' ~ slipway__result.rc | int if 'rc' in slipway__result else 'it failed' }}"
      detail: >-
        {{ 'hidden by no_log' if slipway__task.no_log | default(false) or slipway__result._ansible_no_log | default(false)
           else (slipway__result.stderr | default('') or slipway__result.msg | default('see the output above')) | string }}
      in_handler: "{{ slipway__in_handler | default(false) }}"
  vars:
    slipway__task: "{{ ansible_failed_task | default({}) }}"
    slipway__result: "{{ ansible_failed_result | default({}) }}"
  tags: always
