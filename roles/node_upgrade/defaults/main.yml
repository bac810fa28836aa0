---
# docs/role.md describes each variable.
slipway_upgrade_tasks: ""
slipway_target_version: ""
slipway_max_unavailable: 1
slipway_drain: {}
slipway_accept: []
slipway_timeout: "{{ slipway_drain.timeout | default('10m') }}"
slipway_mountinfo_path: /proc/1/mountinfo

slipway_delegate: localhost
slipway_kubeconfig: ""
slipway_context: ""

slipway_namespace: kube-system
slipway_lock_duration: 1h
slipway_takeover: false
