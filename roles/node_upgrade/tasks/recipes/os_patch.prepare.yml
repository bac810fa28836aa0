---
# Downloads the updates while the nodes still serve.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/load.yml

- name: Prepare the patches
  become: "{{ slipway_become | default(true) }}"
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Download the updates
      ansible.builtin.command: sh -s packages download_updates
      changed_when: true

    - name: Note that this is done
      ansible.builtin.set_fact:
        slipway__recipe_prepared: os_patch
