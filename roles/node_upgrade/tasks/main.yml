---
# For a play of your own, whose batches (serial) are the waves. The playbook calls the three parts itself.
- name: Read the order of the play's hosts
  slipway.k8s.play_order:
  register: slipway__play
  ignore_errors: false
  run_once: true # noqa: run-once[task]

- name: Begin the roll
  ansible.builtin.include_tasks: begin.yml
  when: slipway__play.hosts[0] in ansible_play_batch or slipway__begun | length == 0
  vars:
    slipway__batches: "{{ slipway__play.batches }}"

- name: Upgrade this batch
  ignore_errors: false
  when: slipway_node | length > 0
  block:
    - name: Check and prepare the hosts of a later batch
      ansible.builtin.include_tasks: parts/later_batch.yml
      when: slipway__later is not defined

    - name: Upgrade the wave
      ansible.builtin.include_tasks: wave.yml

- name: Finish the roll
  ansible.builtin.include_tasks: finish.yml
  when: slipway__play.hosts | select('in', ansible_play_hosts) | last in ansible_play_batch
