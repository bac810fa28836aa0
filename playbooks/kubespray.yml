---
# In place of kubespray's upgrade-cluster.yml. Run it in kubespray's folder, whose ansible.cfg finds the roles.
- name: Check the inventory
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tags: always
  roles:
    - dynamic_groups
    - validate_inventory

- name: Plan the roll, and take its lock
  ansible.builtin.import_playbook: parts/begin.yml
  vars: &roll
    slipway_hosts: kube_control_plane:kube_node:calico_rr
    slipway_upgrade_tasks: recipes/kubespray.yml
    slipway_target_version: "{{ kube_version }}"

- name: Bootstrap the hosts, and gather their facts
  hosts: k8s_cluster:etcd
  <<: &kubespray
    gather_facts: false
    any_errors_fatal: true
    become: "{{ slipway_become | default(true) }}"
    environment: "{{ proxy_disable_env }}"
  roles:
    - role: kubespray_defaults
    - role: bootstrap_os
      when: not ansible_check_mode
      tags: bootstrap_os
  tasks:
    - name: Gather what kubespray's roles read
      when: not ansible_check_mode
      tags: always
      block:
        - name: Work out the addresses
          ansible.builtin.import_role:
            name: network_facts

        - name: Gather facts
          ansible.builtin.setup:
            gather_subset: ["!all", network, hardware]

        - name: Note the workers that are clients of etcd
          ansible.builtin.group_by:
            key: _kubespray_needs_etcd
          when:
            - "'kube_node' in group_names and etcd_deployment_type != 'kubeadm'"
            - >-
              kube_network_plugin in ['flannel', 'canal', 'cilium'] or cilium_deploy_additionally | default(false)
              or (kube_network_plugin == 'calico' and calico_datastore == 'etcd')

- name: Prepare the hosts
  hosts: k8s_cluster:etcd
  <<: *kubespray
  roles:
    - role: kubespray_defaults
    - role: kubernetes/preinstall
      when: not ansible_check_mode
      tags: preinstall
    - role: download
      when: not ansible_check_mode and not skip_downloads
      tags: download

- name: Upgrade the runtime of hosts that are no nodes
  hosts: etcd:!k8s_cluster
  <<: *kubespray
  serial: 1
  roles:
    - role: kubespray_defaults
    - role: container-engine
      when: not ansible_check_mode and deploy_container_engine
      tags: container-engine

- name: Upgrade etcd
  hosts: etcd:kube_control_plane:_kubespray_needs_etcd
  <<: *kubespray
  roles:
    - role: kubespray_defaults
    - role: etcd
      vars:
        etcd_cluster_setup: true
        etcd_events_cluster_setup: "{{ etcd_events_cluster_enabled }}"
      when: not ansible_check_mode and etcd_deployment_type != 'kubeadm'
      tags: etcd

- name: Upgrade the nodes
  ansible.builtin.import_playbook: parts/waves.yml
  vars: *roll

- name: Patch kube-proxy for Windows nodes
  hosts: kube_control_plane[0]
  <<: *kubespray
  roles:
    - role: kubespray_defaults
    - role: win_nodes/kubernetes_patch
      when: not ansible_check_mode
      tags: [control-plane, win_nodes]

- name: Upgrade Calico's route reflectors
  hosts: calico_rr
  <<: *kubespray
  roles:
    - role: kubespray_defaults
    - role: network_plugin/calico/rr
      when: not ansible_check_mode
      tags: network

- name: Upgrade the add-ons
  hosts: kube_control_plane
  <<: *kubespray
  roles:
    - role: kubespray_defaults
    - role: kubernetes-apps/ingress_controller
      when: not ansible_check_mode
      tags: ingress-controller
    - role: kubernetes-apps/external_provisioner
      when: not ansible_check_mode
      tags: external-provisioner
    - role: kubernetes-apps
      when: not ansible_check_mode
      tags: apps

- name: Point resolv.conf at the cluster's DNS
  hosts: k8s_cluster
  <<: *kubespray
  roles:
    - role: kubespray_defaults
    - role: kubernetes/preinstall
      vars:
        dns_late: true
      when: not ansible_check_mode and dns_mode != 'none' and resolvconf_mode == 'host_resolvconf'
      tags: resolvconf
