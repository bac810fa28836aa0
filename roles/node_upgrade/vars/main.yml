---
# The role's own names have two underscores, which tells them from a user's misspelt ones.
slipway_node: "{{ lookup('slipway.k8s.run', 'node') }}"
slipway__turn: "{{ lookup('slipway.k8s.run', 'turn') }}"
