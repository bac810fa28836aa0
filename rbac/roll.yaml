---
# What a roll needs. Bind the ClusterRole cluster-wide, and the Role in its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-roll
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
  # Cordons and their records.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # Evictions, and Events on the nodes. disable_eviction would also need delete on pods.
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  # For surge alone: leave it out if you never set that.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slipway-roll
  namespace: kube-system
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [slipway-roll]
    verbs: [patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [slipway-roll]
    verbs: [patch]
