---
- name: See that the node is still empty, and note that its upgrade begins
  slipway.k8s.roll:
    step: upgrade
    nodes: ["{{ slipway_node.name }}"]
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false

# Ansible runs no task at all once a batch's last host is lost, so the way on is said beforehand.
- name: Upgrade (a host that is lost here stays cordoned; to go on, run again with slipway_takeover=true)
  ansible.builtin.include_tasks: "{{ slipway__tasks_file }}"

- name: Run the upgrade's handlers
  ansible.builtin.meta: flush_handlers

- name: Wait for the node to be back, and uncordon it
  slipway.k8s.roll:
    step: verify
    nodes: ["{{ slipway_node.name }}"]
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false
