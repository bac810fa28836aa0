---
# Upgrades a node with k3s-ansible's own role.
- name: Upgrade with k3s-ansible
  become: "{{ slipway_become | default(true) }}"
  block:
    - name: Gather the facts that the role reads
      ansible.builtin.setup:
        gather_subset: min

    - name: Run k3s-ansible's role
      ansible.builtin.import_role:
        name: k3s.orchestration.k3s_upgrade
