---
# Runs this host's task files for slipway__hook. Each of their tasks first asks whether this run still holds the lock.
- name: Run task files
  block:
    - name: Run the tasks of {{ slipway__hook }}
      ansible.builtin.include_tasks:
        file: "{{ slipway__file }}"
        apply:
          when: slipway__hook == 'preflight' or slipway_node is slipway.k8s.permit(slipway__begun.timeout)
      loop: "{{ slipway__host.files[slipway__hook] }}"
      loop_control:
        loop_var: slipway__file
      vars:
        slipway_outcome: >-
          {{ slipway__answer.outcome | default({'state': 'running'})
             | combine(slipway__answer.troubled[slipway_node.name] | default({}), {'hook': slipway__hook}) }}
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: note_failure.yml
