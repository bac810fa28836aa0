---
- name: "{{ slipway__reading }}"
  slipway.k8s.read_host:
    known: "{{ slipway__host }}"
    report:
      node: "{{ slipway_node.name }}"
      upgraded: "{{ slipway__upgraded | default(false) }}"
      reread: "{{ slipway__reread | default(false) }}"
      etcd_snapshot: "{{ slipway_etcd_snapshot | default('') }}"
    boot_id_path: "{{ slipway_boot_id_path }}"
    mountinfo_path: "{{ slipway__mountinfo_path | default(slipway_mountinfo_path) }}"
    held: "{{ slipway__answer.held[slipway_node.name] | default([]) }}"
    timeout: "{{ slipway__begun.timeout }}"
  become: true
  register: slipway__host
