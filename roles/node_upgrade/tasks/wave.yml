---
# No step fails here. Each hands its errors to the next, which then leaves those nodes alone, and the last ends the run.
- name: Upgrade a wave, whatever the play does with errors
  ignore_errors: false
  ignore_unreachable: false
  any_errors_fatal: false
  block:
    - name: Cordon and drain
      ansible.builtin.import_tasks: parts/step.yml
      vars:
        slipway__nodes: "{{ slipway__members | map('extract', slipway__begun.hosts, 'name') | list }}"
        slipway__doing: Cordon and drain the wave
        # Not in the task's name, which Ansible works out only for the first wave.
        slipway__heading: "wave {{ slipway_node.wave }} of {{ slipway__begun.wave_count }}: {{ slipway__nodes | join(', ') }}"
        slipway__step: cordon
        slipway__then: "{{ '' if 'before_drain' in slipway__begun.hooks else 'drain' }}"

    - name: Run the before_drain hooks, and drain
      ansible.builtin.include_tasks: parts/before_drain.yml
      when: "'before_drain' in slipway__begun.hooks"

    - name: Get the permit to upgrade
      ansible.builtin.import_tasks: parts/get_permit.yml

    - name: Wait for the mounts that remain
      ansible.builtin.include_tasks: parts/get_permit.yml
      when: slipway__answer.held is defined
      vars:
        slipway__reread: true

    - name: Upgrade the node
      when: slipway_node.name in slipway__answer.permitted
      vars:
        slipway__hook: upgrade
      block:
        - name: Run the upgrade's tasks
          ansible.builtin.import_tasks: parts/run_hook.yml

        - name: Notify the handlers, which an interrupted attempt may have left unrun
          ansible.builtin.debug:
            var: slipway__host.handlers
          when: slipway_node.name in slipway__answer.interrupted and slipway__host.handlers | length > 0
          changed_when: true
          notify: "{{ slipway__host.handlers }}"

        # After a failed task too: in a rerun, the task that notified a handler may have nothing to change.
        - name: Run the upgrade's handlers
          ansible.builtin.meta: flush_handlers
          when: slipway_node is slipway.k8s.permit(slipway__begun.timeout, own=true)
      rescue:
        - name: Note the handler's failure
          ansible.builtin.import_tasks: parts/note_failure.yml
          vars:
            slipway__in_handler: true

    - name: Read the new boot ID
      ansible.builtin.import_tasks: parts/read_host.yml
      vars:
        slipway__reading: Read the new boot ID
        slipway__mountinfo_path: ""
        slipway__upgraded: >-
          {{ slipway_node.name in slipway__answer.permitted and slipway_node is slipway.k8s.permit(slipway__begun.timeout) }}

    - name: Verify and settle
      ansible.builtin.import_tasks: parts/step.yml
      vars:
        slipway__doing: Wait until the nodes are Ready, uncordon them, and wait for workloads and gates
        slipway__step: verify
        slipway__then: "{{ '' if 'after_uncordon' in slipway__begun.hooks else 'settle' }}"

    - name: Run the hooks that follow a wave, or stop the roll
      ansible.builtin.include_tasks: parts/after_wave.yml
      when: slipway__answer.stopping or slipway__begun.hooks | intersect(['after_uncordon', 'on_failure']) | length > 0
