---
- name: Upgrade the control plane
  vars:
    slipway__part: control_plane
  <<: &waves
    hosts: "{{ lookup('slipway.k8s.run', 'waves', slipway__part) | flatten or '!all' }}"
    serial: "{{ lookup('slipway.k8s.run', 'waves', slipway__part) | map('length') | list or [1] }}"
    strategy: ansible.builtin.linear
    gather_facts: false
    tasks:
      - name: Take the batch's turn
        ansible.builtin.import_role:
          name: slipway.k8s.node_upgrade
          rolespec_validate: false
    handlers:
      - name: Load the upgrade's handlers
        ansible.builtin.import_tasks: >-
          {{ lookup('slipway.k8s.run', 'handlers', slipway_upgrade_handlers) if slipway_upgrade_handlers is defined else '../handlers/none.yml' }}
        when: lookup('slipway.k8s.run', 'permit')
        environment: "{{ lookup('slipway.k8s.run', 'mark', 'environment') }}"

- name: Run the hook after_control_plane
  vars:
    slipway__part: after_control_plane
  <<: *waves

- name: Upgrade the workers
  vars:
    slipway__part: workers
  <<: *waves

# It has a host only where the last wave was cut short, as by a meta task.
- name: Close the roll
  vars:
    slipway__part: end
  <<: *waves
