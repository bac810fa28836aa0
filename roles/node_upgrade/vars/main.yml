---
# The role's own names have two underscores, which tells them from a user's misspelt ones.
slipway_node: "{{ lookup('slipway.k8s.run', 'node') }}"
slipway__turn: "{{ lookup('slipway.k8s.run', 'turn') }}"
# The login shell runs the command as ever, beneath a shell that has the mark for its name.
slipway__raw:
  executable: /bin/sh -c '"${SHELL:-/bin/sh}" "$@"; exit $?' SLIPWAY_TASK={{ lookup('slipway.k8s.run', 'mark', 'raw') }}

# One that is empty is left out, so that the play's own module_defaults apply.
slipway__settings:
  # A local module runs in the playbook's folder, but a relative path is meant from where ansible-playbook was started.
  kubeconfig: >-
    {{ slipway_kubeconfig | realpath
       if slipway_kubeconfig is string and slipway_delegate == 'localhost' and slipway_kubeconfig is file
       else slipway_kubeconfig }}
  kubeconfig_from: "{{ slipway_kubeconfig_from }}"
  context: "{{ slipway_context }}"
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
  pause_after: "{{ slipway_pause_after }}"
  window: "{{ slipway_window }}"
  prefer_upgraded: "{{ slipway_prefer_upgraded }}"
  exclude_from_load_balancers: "{{ slipway_exclude_from_load_balancers }}"
  load_balancer_wait: "{{ slipway_load_balancer_wait }}"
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
  settings: "{{ slipway__settings | combine({'delegate': slipway_delegate}) }}"
  tasks: "{{ slipway_upgrade_tasks }}"
  handlers: "{{ slipway_upgrade_handlers | default('') }}"
  hooks: "{{ slipway_hooks }}"
  folders: ["{{ playbook_dir }}", "{{ role_path }}/tasks"]
  boot_id_path: "{{ slipway_boot_id_path }}"
  mountinfo_path: "{{ slipway_mountinfo_path }}"
