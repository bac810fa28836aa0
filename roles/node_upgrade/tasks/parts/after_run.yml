---
- name: Run the hooks, also for a host that is lost
  ignore_unreachable: true
  when: slipway__host is defined
  block:
    - name: Run the on_failure hooks
      ansible.builtin.include_tasks: run_hook.yml
      when: slipway_node.name | default('') in slipway__answer.troubled
      vars:
        slipway__hook: on_failure

    - name: Run the on_finish hooks
      ansible.builtin.include_tasks: run_hook.yml
      when: inventory_hostname == (slipway__members + ansible_play_batch) | first
      vars:
        slipway__hook: on_finish

- name: Release
  ansible.builtin.import_tasks: step.yml
  vars:
    slipway__doing: Release the lock
    slipway__step: release
