---
- name: Read the host
  slipway.k8s.read_host:
    at: "{{ slipway__at }}"
    report:
      needed: "{{ slipway_needed }}"
      warnings: "{{ slipway_warnings | default([]) }}"
      etcd_snapshot: "{{ slipway_etcd_snapshot | default('') }}"
  become: true
  tags: always

- name: Advance
  ansible.builtin.import_tasks: advance.yml
