---
# Downloads the release while the nodes still serve.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/rke2_load.yml

- name: Prepare the RKE2 upgrade
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__recipe_distribution: rke2
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Choose how to install
      ansible.builtin.import_tasks: parts/rke2_settings.yml

    - name: Download the release
      ansible.builtin.import_tasks: parts/rke2_download.yml

    - name: Take an etcd snapshot
      ansible.builtin.import_tasks: parts/snapshot.yml

    - name: Note that this is done
      ansible.builtin.set_fact:
        slipway__recipe_prepared: rke2
