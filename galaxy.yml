---
namespace: slipway
name: k8s
version: 0.2.0
readme: README.md
authors:
  - The slipway maintainers
description: Rolling upgrades of Kubernetes nodes
# Galaxy needs the address before the collection can be published there.
repository: ""
license:
  - Apache-2.0
tags:
  - infrastructure
  - kubernetes
