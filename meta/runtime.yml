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
