---
# Upgrades RKE2 with its install script, from RPMs or a tarball as it was installed, and then restarts it.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/rke2_load.yml

- name: Upgrade RKE2
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__recipe_distribution: rke2
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Choose how to install, if prepare has not
      ansible.builtin.import_tasks: parts/rke2_settings.yml
      when: slipway__recipe_prepared | default('') != 'rke2'

    - name: Download the release, if prepare has not
      ansible.builtin.import_tasks: parts/rke2_download.yml
      when: slipway__recipe_prepared | default('') != 'rke2'

    - name: Install the release
      ansible.builtin.command:
        argv: [sh, "{{ slipway__recipe_folder }}/install.sh"]
        stdin: ""
      environment: >-
        {{ slipway__recipe_environment
           | combine({'INSTALL_RKE2_ARTIFACT_PATH': slipway__recipe_folder} if slipway__recipe_releases else {}) }}
      changed_when: true

    - name: Restart RKE2
      ansible.builtin.command: sh -s restart_rke2 {{ slipway__recipe_host.type }}
      changed_when: true

    - name: Remove the downloads
      ansible.builtin.file:
        path: "{{ slipway__recipe_folder }}"
        state: absent
