---
namespace: slipway
name: k8s
version: 0.1.0
readme: README.md
authors:
  - The slipway maintainers
description: Rolling upgrades of Kubernetes nodes
license:
  - Apache-2.0
tags:
  - infrastructure
  - kubernetes
