---
# A server that runs only etcd lacks the control-plane label, and must not be restarted as an agent.
- name: Ask whether the server's unit is enabled
  ansible.builtin.command:
    argv: [systemctl, show, --property=UnitFileState, "{{ slipway__server_unit }}"]
  register: slipway__server_unit_state
  changed_when: false
  failed_when: false

- name: Note whether this is a server
  ansible.builtin.set_fact:
    slipway__is_server: >-
      {{ slipway_node.control_plane | bool or '=enabled' in slipway__server_unit_state.stdout | default('') }}
