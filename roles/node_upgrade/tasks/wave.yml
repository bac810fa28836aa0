---
- name: Upgrade a wave
  module_defaults:
    slipway.k8s.roll: "{{ slipway__connection | combine(slipway__patience, slipway__roll, {'run': slipway__begun.run}) }}"
    slipway.k8s.wait_for_unmount: "{{ slipway__connection | combine(slipway__patience) }}"
  block:
    - name: Cordon the wave
      slipway.k8s.roll:
        step: cordon
        nodes: "{{ slipway__wave_nodes }}"
      register: slipway__wave
      run_once: true # noqa: run-once[task]
      delegate_to: "{{ slipway_delegate }}"
      become: false
      vars:
        ansible_become: false

    # A host that fails is set aside, so that the others are not left half upgraded. The last task stops the roll.
    - name: Upgrade each node
      when: not slipway_node.verified
      block:
        - name: Drain the node
          slipway.k8s.roll:
            step: drain
            nodes: ["{{ slipway_node.name }}"]
          delegate_to: "{{ slipway_delegate }}"
          become: false
          vars:
            ansible_become: false

        - name: Wait for its volumes
          ansible.builtin.import_tasks: unmount.yml

        - name: Upgrade it, unless in check mode
          ansible.builtin.import_tasks: upgrade.yml
          when: slipway__begun.stores
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            slipway__failure: "{{ inventory_hostname }} failed at '{{ ansible_failed_task.name or ansible_failed_task.action }}'"

    - name: Wait for the evicted workloads, or stop the roll
      slipway.k8s.roll:
        step: settle
        nodes: "{{ slipway__wave.wave }}"
        failures: >-
          {{ ansible_play_batch | map('extract', hostvars) | selectattr('slipway__failure', 'defined')
             | map(attribute='slipway__failure') | list }}
      run_once: true # noqa: run-once[task]
      delegate_to: "{{ slipway_delegate }}"
      become: false
      vars:
        ansible_become: false
