---
# Read-only: enough for slipway plan, snapshot and status, and for --check.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-plan
rules:
  - apiGroups: [""]
    resources:
      - events
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list, watch]
  # Replica counts of custom workloads.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  # The kubelets' heartbeats, and the roll's lock.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  # The roll's record.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [slipway-roll]
    verbs: [get]
