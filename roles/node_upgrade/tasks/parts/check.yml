---
- name: Check each host, its task files and its variables
  slipway.k8s.check_host:
  become: true
  tags: always

- name: Check the hosts of later batches
  slipway.k8s.check_host:
    host: "{{ item }}"
  loop: "{{ lookup('slipway.k8s.run', 'others') }}"
  delegate_to: "{{ item }}"
  become: true
  run_once: true # noqa: run-once[task]
  tags: always

- name: Read the admin's kubeconfig
  slipway.k8s.read_kubeconfig:
    address: "{{ hostvars[item].ansible_host | default(item) }}"
    root: "{{ hostvars[item].slipway__root | default('') }}"
  loop: "{{ query('ansible.builtin.inventory_hostnames', slipway_kubeconfig_from) if slipway_kubeconfig_from else [] }}"
  delegate_to: "{{ item }}"
  become: true
  no_log: true
  register: slipway__admins
  run_once: true # noqa: run-once[task]
  tags: always

- name: Look for roles beside the task files
  ansible.builtin.meta: end_play
  when: lookup('slipway.k8s.run', 'prepare_main_process')
  tags: always

- name: Plan
  ansible.builtin.import_tasks: advance.yml
  vars:
    slipway__at: check
    slipway__doing: Plan the roll, and take its lock

# Even a task that is skipped takes a process for each host.
- name: Leave out the hooks if there are none
  ansible.builtin.meta: end_play
  when: slipway__part is defined and not lookup('slipway.k8s.run', 'due')
  tags: always

- name: Go on
  ansible.builtin.import_tasks: go_on.yml
