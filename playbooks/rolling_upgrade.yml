---
- name: Check the hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: See that slipway_hosts matches a host
      ansible.builtin.assert:
        that: query('ansible.builtin.inventory_hostnames', slipway_hosts | default('all')) | length > 0
        fail_msg: "No host of the inventory matches slipway_hosts ({{ slipway_hosts | default('all') }})."
        quiet: true

# Planned in a play on the nodes, not on localhost, so that --limit chooses among them.
- name: Plan the roll
  hosts: "{{ slipway_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Begin
      ansible.builtin.import_role:
        name: slipway.k8s.node_upgrade
        tasks_from: begin.yml
      vars:
        slipway__may_end_play: true

- name: Form the waves
  hosts: "{{ slipway_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Line the hosts up in the order of the plan
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: slipway_{{ hostvars['localhost'].slipway__run.run.holder | hash | truncate(8, end='') }}
      loop: "{{ hostvars['localhost'].slipway__run.waves | default([]) | flatten }}"
      changed_when: false

- name: Upgrade the nodes, wave by wave
  hosts: >-
    {{ 'slipway_' ~ hostvars['localhost'].slipway__run.run.holder | hash | truncate(8, end='')
       if hostvars['localhost'].slipway__run.waves | default([]) else '!all' }}
  serial: "{{ hostvars['localhost'].slipway__run.waves | default([]) | map('length') | list or [1] }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Upgrade
      ansible.builtin.import_role:
        name: slipway.k8s.node_upgrade
        tasks_from: wave.yml

    - name: Skip the other waves if the roll has paused
      ansible.builtin.meta: end_play
      when: hostvars['localhost'].slipway__run.run is not defined
  handlers:
    - name: Load the upgrade's handlers
      ansible.builtin.import_tasks: "{{ slipway_upgrade_handlers | realpath if slipway_upgrade_handlers is defined else 'handlers/none.yml' }}"
      # Not through the role's variables, which private_role_vars hides from here.
      when: hostvars['localhost'].slipway__run.hosts[inventory_hostname] is slipway.k8s.permit(hostvars['localhost'].slipway__run.timeout)

- name: Finish the roll
  hosts: "{{ slipway_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Finish
      ansible.builtin.import_role:
        name: slipway.k8s.node_upgrade
        tasks_from: finish.yml
      vars:
        slipway__may_end_play: true
