---
# Sends slipway__hook_requests, whose paths are below the API's root.
- name: Call Alertmanager
  ansible.builtin.import_tasks: call.yml
  vars:
    slipway__hook_service: Alertmanager
    slipway__hook_headers: "{{ slipway_alertmanager_headers | default({}) }}"
    slipway__hook_ca_cert: "{{ slipway_alertmanager_ca_cert | default('') }}"
    slipway__hook_base: "{{ slipway_alertmanager_url | regex_replace('/+$', '') }}/api/v2/"
