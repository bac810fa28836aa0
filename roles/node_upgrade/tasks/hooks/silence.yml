---
# For before_drain: silences the node's alerts. Run again, it extends the same silences.
- name: Find the node's silences
  ansible.builtin.import_tasks: find_silences.yml

# All matchers of a silence must match, so each label gets its own. Alertmanager keeps an id only if the start stays.
- name: Silence the node's alerts
  ansible.builtin.import_tasks: parts/alertmanager.yml
  vars:
    slipway__hook_now: "{{ now().timestamp() | int }}"
    slipway__hook_names: >-
      ({{ [slipway_node.name, inventory_hostname, hostvars[inventory_hostname].ansible_host | default(inventory_hostname)]
          | unique | map('regex_escape') | join('|') }})(:[0-9]+)?
    slipway__hook_requests: >-
      {%- set requests, others = [], [] -%}
      {%- for name, value in slipway_silence_matchers | default({}) | dictsort -%}
        {%- set _ = others.append({'name': name, 'value': value | string, 'isRegex': false}) -%}
      {%- endfor -%}
      {%- set labels = slipway_silence_labels | default(['node', 'instance']) -%}
      {%- for label in (labels.split(',') | map('trim') if labels is string else labels) -%}
        {%- set earlier = slipway__hook_silences | selectattr('matchers.0.name', 'eq', label) | first | default({}) -%}
        {%- set _ = requests.append({'method': 'POST', 'path': 'silences', 'body': {
              'id': earlier.id | default(''),
              'matchers': [{'name': label, 'value': slipway__hook_names, 'isRegex': true}] + others,
              'startsAt': earlier.startsAt | default('%Y-%m-%dT%H:%M:%SZ' | strftime(slipway__hook_now | int - 300, utc=true)),
              'endsAt': '%Y-%m-%dT%H:%M:%SZ' | strftime(slipway__hook_now | int + slipway_silence_duration | default(7200) | int, utc=true),
              'createdBy': 'slipway',
              'comment': slipway__hook_comment}}) -%}
      {%- endfor -%}
      {{ requests }}
