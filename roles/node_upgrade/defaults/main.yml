---
# Written by `npm run docs` from src/options/role.
slipway_upgrade_tasks: ""
slipway_hooks: {}
slipway_name: ""
slipway_target_version: ""
slipway_selector: ""
slipway_needed: true
slipway_canary: ""
slipway_max_unavailable: 1
slipway_pools: []
slipway_drain: {}
slipway_accept: []
slipway_on_blocked: stop
slipway_gates: []
slipway_skip_gates: []
slipway_soak: 0
slipway_pause_after: []
slipway_window: ""
slipway_timeout: "{{ slipway_drain.timeout | default('10m') }}"
slipway_prefer_upgraded: true
slipway_exclude_from_load_balancers: auto
slipway_load_balancer_wait: 30s
slipway_report: ""
slipway_mountinfo_path: /proc/1/mountinfo
slipway_boot_id_path: /proc/sys/kernel/random/boot_id
slipway_kubeconfig: ""
slipway_kubeconfig_from: ""
slipway_context: ""
slipway_delegate: localhost
slipway_namespace: kube-system
slipway_lock_duration: 1h
slipway_takeover: false
