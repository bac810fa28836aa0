---
- name: Read the node's mount table
  ansible.builtin.slurp:
    src: "{{ slipway_mountinfo_path }}"
  register: slipway__table
  when: slipway_mountinfo_path | length > 0
  # Ansible would drop the host without a word, and the lock would stay held.
  ignore_unreachable: true

- name: Reach the host
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }} is unreachable"
  when: slipway__table is unreachable

- name: Wait for volumes to detach and unmount
  slipway.k8s.wait_for_unmount:
    name: "{{ slipway_node.name }}"
    mountinfo: "{{ slipway__table.content | default(omit) }}"
    timeout: "{{ slipway_timeout }}"
    accept: "{{ slipway_accept }}"
  register: slipway__unmount
  # Mounts alone get a second look, below.
  failed_when: slipway__unmount.failed and (slipway__unmount.volumes | default([]) | length > 0 or slipway__held | length == 0)
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false

- name: Wait for the mounts that remain
  ansible.builtin.include_tasks: held_mounts.yml
  when: slipway__begun.stores and slipway__held | length > 0
