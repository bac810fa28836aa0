---
requires_ansible: ">=2.16.0"
action_groups:
  k8s:
    - drain
    - health_check
    - manage_node
    - recycle_check
    - roll
    - upgrade_plan
    - wait_for_unmount
    - wait_for_workloads
plugin_routing:
  modules:
    oc_adm_manage_node:
      redirect: slipway.k8s.manage_node
    k8s_drain:
      redirect: slipway.k8s.drain
  # For an install from a git branch, which has no modules. A built collection leaves this out.
  action:
    drain: &from_source
      redirect: slipway.k8s.from_source
    health_check: *from_source
    k8s_drain: *from_source
    manage_node: *from_source
    oc_adm_manage_node: *from_source
    recycle_check: *from_source
    upgrade_plan: *from_source
    wait_for_unmount: *from_source
    wait_for_workloads: *from_source
