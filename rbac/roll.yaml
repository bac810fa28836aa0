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
  # Load balancers, admission webhooks, and Services that go dark.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # The kubelets' heartbeats, and the roll's lock.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  # The roll's record.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [slipway-roll]
    verbs: [get]
  # Optional: the records of earlier rolls, for history and the forecast.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - slipway-history-1
      - slipway-history-2
      - slipway-history-3
      - slipway-history-4
      - slipway-history-5
      - slipway-history-6
      - slipway-history-7
      - slipway-history-8
      - slipway-history-9
      - slipway-history-10
      - slipway-history-11
      - slipway-history-12
    verbs: [get]
  # Optional: whether a Job would run again, and whether a replacement pod would be admitted and fit.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list]
  # Optional: whether what a new pod names is there. Slipway asks for these objects' metadata alone.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts]
    verbs: [list]
  # Optional: whether etcd is external.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubeadm-config]
    verbs: [get]
  # Optional: calls to APIs that the target version removes.
  - nonResourceURLs: [/metrics]
    verbs: [get]
  # Optional: the operators' own objects, for the plan and the built-in gates.
  - apiGroups: [longhorn.io]
    resources: [replicas, settings, volumes]
    verbs: [get, list, watch]
  - apiGroups: [ceph.rook.io]
    resources: [cephblockpools, cephclusters, cephfilesystems, cephobjectstores]
    verbs: [get, list, watch]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [get, list, watch]
  - apiGroups: [acid.zalan.do]
    resources: [postgresqls]
    verbs: [get, list, watch]
  - apiGroups: [core.strimzi.io]
    resources: [strimzipodsets]
    verbs: [get, list, watch]
  - apiGroups: [elasticsearch.k8s.elastic.co]
    resources: [elasticsearches]
    verbs: [get, list, watch]
  - apiGroups: [kubevirt.io]
    resources: [kubevirts, virtualmachineinstances]
    verbs: [get, list, watch]
  # Optional: for how long each Service was dark, for the record.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # Cordons and their records.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # Evictions, and Events on the nodes. disable_eviction would also need delete on pods.
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  # A surge changes a pod's labels and owner. Leave it out if you turn surge off.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  # Only to undo a surge that an earlier release has left.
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
  # Optional: keeping the records of earlier rolls.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - slipway-history-1
      - slipway-history-2
      - slipway-history-3
      - slipway-history-4
      - slipway-history-5
      - slipway-history-6
      - slipway-history-7
      - slipway-history-8
      - slipway-history-9
      - slipway-history-10
      - slipway-history-11
      - slipway-history-12
    verbs: [patch]
