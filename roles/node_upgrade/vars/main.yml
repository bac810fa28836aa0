---
# The role's own names have two underscores, which tells them from a user's misspelt ones.
# slipway__answer is the last step's result, and slipway__host the last look at this host.

# What begin returned. It is kept on localhost, which outlasts a play and its batches.
slipway__begun: "{{ hostvars['localhost'].slipway__run | default({}) }}"
slipway_node: "{{ slipway__begun.hosts[inventory_hostname] | default({}) }}"
slipway__members: "{{ ansible_play_batch | select('in', slipway__begun.hosts) | list }}"

# A local module runs in the playbook's folder, but a relative path is meant from where ansible-playbook was started.
slipway__kubeconfig_here: >-
  {{ slipway_kubeconfig | realpath
     if slipway_kubeconfig is string and slipway_delegate == 'localhost' and slipway_kubeconfig is file
     else slipway_kubeconfig }}
# What is not set is left out, so that the play's own module_defaults apply.
slipway__connection: >-
  {{ {'kubeconfig': slipway__kubeconfig_here, 'context': slipway_context} | dict2items | selectattr('value') | items2dict }}

# Once a roll has begun, an API server that is down is being upgraded: each step tries it for its whole timeout.
slipway__patience:
  connect_timeout: 24h

slipway__roll:
  name: "{{ slipway_name }}"
  namespace: "{{ slipway_namespace }}"
  target_version: "{{ slipway_target_version }}"
  selector: "{{ slipway_selector }}"
  canary: "{{ slipway_canary }}"
  drain: "{{ slipway_drain }}"
  accept: "{{ slipway_accept }}"
  on_blocked: "{{ slipway_on_blocked }}"
  gates: "{{ slipway_gates }}"
  skip_gates: "{{ slipway_skip_gates }}"
  soak: "{{ slipway_soak }}"
  pools: "{{ slipway_pools }}"
  window: "{{ slipway_window }}"
  prefer_upgraded: "{{ slipway_prefer_upgraded }}"
  exclude_from_load_balancers: "{{ slipway_exclude_from_load_balancers }}"
  report: "{{ slipway_report }}"
  timeout: "{{ slipway_timeout }}"
  lock_duration: "{{ slipway_lock_duration }}"
  takeover: "{{ slipway_takeover }}"

# What check_host evaluates for each host.
slipway__asked:
  report:
    node: "{{ slipway_node_name | default('') }}"
    address: "{{ hostvars[inventory_hostname].ansible_host | default('') }}"
    max_unavailable: "{{ slipway_max_unavailable }}"
    needed: "{{ slipway_needed }}"
  settings: >-
    {{ slipway__roll | combine({'delegate': slipway_delegate, 'kubeconfig': slipway_kubeconfig, 'context': slipway_context}) }}
  tasks: "{{ slipway_upgrade_tasks }}"
  handlers: "{{ slipway_upgrade_handlers | default('') }}"
  hooks: "{{ slipway_hooks }}"
  folders: ["{{ playbook_dir }}", "{{ role_path }}/tasks"]
  mountinfo_path: "{{ slipway_mountinfo_path }}"
