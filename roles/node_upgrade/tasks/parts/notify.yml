---
- name: Notify the handlers, which an interrupted attempt may have left unrun
  ansible.builtin.debug:
    var: slipway__turn.handlers
  changed_when: true
  notify: "{{ slipway__turn.handlers }}"
  tags: always
