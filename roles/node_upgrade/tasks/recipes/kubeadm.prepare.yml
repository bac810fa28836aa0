---
# Does all that needs no drain, while the nodes still serve.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/kubeadm_load.yml

- name: Prepare kubeadm's upgrade
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__recipe_distribution: kubeadm
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Point the repository at the target, and download the packages
      ansible.builtin.command: sh -s download_kubeadm
      changed_when: true

    - name: Install kubeadm on the control plane
      ansible.builtin.command: sh -s install_kubeadm
      when: slipway_node.control_plane | bool
      changed_when: true

    # This only saves time, and cannot work where images are loaded by hand. kubeadm pulls what is missing later.
    - name: Pull the control plane's images
      ansible.builtin.command: sh -s pull_images
      when: slipway_node.control_plane | bool
      register: slipway__recipe_pull
      failed_when: false
      changed_when: slipway__recipe_pull.rc == 0

    # Its health Job needs a node that is not cordoned. On a resumed roll it has passed before.
    - name: Check that the cluster can be upgraded
      ansible.builtin.command: sh -s plan_cluster
      when: slipway_node.first_control_plane | bool and not slipway_node.resumed | default(false) | bool
      changed_when: false

    - name: Take an etcd snapshot
      ansible.builtin.import_tasks: parts/snapshot.yml

    - name: Note that this is done
      ansible.builtin.set_fact:
        slipway__recipe_prepared: kubeadm
