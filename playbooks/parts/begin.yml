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
      tags: always

# Planned in a play on the nodes, not on localhost, so that --limit chooses among them.
- name: Plan the roll
  hosts: "{{ slipway_hosts | default('all') }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  vars:
    slipway__part: begin
  tasks:
    - name: Begin
      ansible.builtin.import_role:
        name: slipway.k8s.node_upgrade
        tasks_from: begin.yml
