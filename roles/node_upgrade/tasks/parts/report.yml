---
- name: Read the host
  slipway.k8s.read_host:
    at: "{{ slipway__at }}"
  become: true
  tags: always

- name: Advance
  ansible.builtin.import_tasks: advance.yml
