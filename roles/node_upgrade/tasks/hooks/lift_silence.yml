---
# For after_uncordon and on_failure: ends the node's silences. With none, it does nothing.
- name: Find the node's silences
  ansible.builtin.import_tasks: find_silences.yml

- name: Lift the node's silences
  ansible.builtin.import_tasks: parts/alertmanager.yml
  vars:
    slipway__hook_requests: >-
      {%- set requests = [] -%}
      {%- for silence in slipway__hook_silences -%}
        {%- set _ = requests.append({'method': 'DELETE', 'path': 'silence/' ~ silence.id | urlencode}) -%}
      {%- endfor -%}
      {{ requests }}
