---
- name: Require that kubespray's first control-plane host goes first
  ansible.builtin.assert:
    that: not slipway_node.first_control_plane | bool or inventory_hostname == slipway__recipe_first
    fail_msg: >-
      kubespray runs kubeadm upgrade apply only on {{ slipway__recipe_first }}, but {{ inventory_hostname }} would go first.
      Take that host into the roll, or put this one first in the group kube_control_plane.
    quiet: true
  vars:
    slipway__recipe_first: "{{ first_kube_control_plane | default(groups['kube_control_plane'] | first) }}"
