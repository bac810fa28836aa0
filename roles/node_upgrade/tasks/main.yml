---
# For a play of your own, whose batches (serial) are the waves. The playbook calls the three parts itself.
- name: Begin the roll
  ansible.builtin.include_tasks: begin.yml
  when: ansible_play_hosts_all[0] in ansible_play_batch

- name: Refuse a node name that the plan could not see
  ansible.builtin.fail:
    msg: With serial, set slipway_node_name in the inventory or as an extra variable, not in the play.
  when: slipway_node_name is defined and hostvars[inventory_hostname].slipway_node_name is not defined

- name: Upgrade this batch
  ansible.builtin.include_tasks: wave.yml
  when: inventory_hostname in slipway__begun.hosts

- name: Finish the roll
  ansible.builtin.include_tasks: finish.yml
  when: ansible_play_hosts_all[-1] in ansible_play_batch
