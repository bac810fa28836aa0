---
# Downloads the release while the nodes still serve.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/k3s_load.yml

- name: Prepare the K3s upgrade
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__recipe_distribution: k3s
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Look at the installation
      ansible.builtin.import_tasks: parts/survey.yml

    - name: Download the release
      ansible.builtin.import_tasks: parts/k3s_download.yml

    - name: Take an etcd snapshot
      ansible.builtin.import_tasks: parts/snapshot.yml

    - name: Note that this is done
      ansible.builtin.set_fact:
        slipway__recipe_prepared: k3s
