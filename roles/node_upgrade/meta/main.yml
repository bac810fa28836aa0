---
galaxy_info:
  author: The slipway maintainers
  description: Takes Kubernetes nodes through cordon, drain, upgrade and recovery
  license: Apache-2.0
  min_ansible_version: "2.16"
dependencies: []
