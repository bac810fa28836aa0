---
- name: Check each host, its task files and its variables
  slipway.k8s.check_host:
    host: "{{ inventory_hostname }}"
  become: true
  register: slipway__host
