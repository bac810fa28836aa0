---
# The role's own names have two underscores, which tells them from a user's misspelt ones.

# What begin returned. It is kept on localhost, which outlasts a play and its batches.
slipway__begun: "{{ hostvars['localhost'].slipway__run | default({}) }}"
slipway_node: "{{ slipway__begun.hosts[inventory_hostname] }}"
slipway__wave_nodes: >-
  {{ ansible_play_batch | select('in', slipway__begun.hosts) | map('extract', slipway__begun.hosts, 'name') | list }}

# A local module runs in the playbook's folder, but a relative path is meant from where ansible-playbook was started.
slipway__kubeconfig_here: >-
  {{ slipway_kubeconfig | realpath
     if slipway_kubeconfig is string and slipway_delegate == 'localhost' and slipway_kubeconfig is file
     else slipway_kubeconfig }}
# What is not set is left out, so that the play's own module_defaults apply.
slipway__connection: >-
  {{ {'kubeconfig': slipway__kubeconfig_here, 'context': slipway_context} | dict2items | selectattr('value') | items2dict }}

# From the working folder, the playbook's folder, or the role's own (recipes/NAME.yml).
slipway__tasks_candidates:
  - "{{ slipway_upgrade_tasks | expanduser | realpath }}"
  - "{{ playbook_dir }}/{{ slipway_upgrade_tasks }}"
  - "{{ role_path }}/tasks/{{ slipway_upgrade_tasks }}"
slipway__tasks_file: "{{ slipway__tasks_candidates | select('file') | first | default('') }}"

slipway__roll:
  namespace: "{{ slipway_namespace }}"
  target_version: "{{ slipway_target_version }}"
  drain: "{{ slipway_drain }}"
  accept: "{{ slipway_accept }}"
  timeout: "{{ slipway_timeout }}"
  lock_duration: "{{ slipway_lock_duration }}"

# Once a roll has begun, an API server that is down is being upgraded: each step tries it for its whole timeout.
slipway__patience:
  connect_timeout: 24h

# For each mount that holds the upgrade up, a string that is in the node's table for as long as it is.
slipway__held: "{{ slipway__unmount.mounts | default([]) | selectattr('blocking') | map(attribute='pattern') | list }}"
