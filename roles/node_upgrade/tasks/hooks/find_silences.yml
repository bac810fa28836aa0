---
# Finds the silences that slipway set for this node, in this run or an earlier one. It also serves as a preflight hook.
- name: Require Alertmanager's address
  ansible.builtin.assert:
    that: slipway_alertmanager_url | default('', true) is match('https?://')
    fail_msg: The silence hooks need slipway_alertmanager_url, such as http://127.0.0.1:9093.
    quiet: true

- name: Ask Alertmanager for its silences
  ansible.builtin.import_tasks: parts/alertmanager.yml
  check_mode: false
  vars:
    slipway__hook_requests:
      - { method: GET, path: silences }

- name: Require a list of silences
  ansible.builtin.assert:
    that: slipway__hook_replies.results[0].json | default({}) is not mapping
    fail_msg: slipway_alertmanager_url answers, but not as Alertmanager does.
    quiet: true

# The matchers are in the comment, since two clusters with the same node names may share an Alertmanager.
- name: Pick out this node's silences
  ansible.builtin.set_fact:
    slipway__hook_comment: "{{ slipway__hook_text }}"
    slipway__hook_silences: >-
      {{ slipway__hook_replies.results[0].json | selectattr('createdBy', 'eq', 'slipway')
         | selectattr('comment', 'eq', slipway__hook_text) | rejectattr('status.state', 'eq', 'expired') | list }}
  vars:
    slipway__hook_text: >-
      {{ (['The node ' ~ slipway_node.name ~ ' is being upgraded']
          + slipway_silence_matchers | default({}) | dictsort | map('join', '=') | list) | join(', ') }}
