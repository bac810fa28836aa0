---
- name: Look at the installation
  ansible.builtin.import_tasks: survey.yml

# A user with an install script of their own may not reach GitHub, so then the script does its own downloads.
- name: Choose how to install RKE2
  ansible.builtin.set_fact:
    slipway__recipe_environment: "{{ slipway__recipe_asked }}"
    slipway__recipe_folder: "{{ slipway__root | default('') }}/var/cache/slipway-rke2"
    slipway__recipe_releases: >-
      {{ '' if slipway__recipe_asked.INSTALL_RKE2_METHOD != 'tar' or 'INSTALL_RKE2_ARTIFACT_PATH' in slipway__recipe_asked
         else slipway__recipe_asked.INSTALL_RKE2_ARTIFACT_URL | default(
           'https://github.com/rancher/rke2/releases/download' if slipway_rke2_installer is not defined else '') }}
  # The environment may hold the password of a proxy.
  no_log: true
  vars:
    slipway__recipe_asked: >-
      {{ {'INSTALL_RKE2_METHOD': slipway__recipe_host.method}
         | combine({'INSTALL_RKE2_TAR_PREFIX': slipway__recipe_host.prefix} if slipway__recipe_host.method == 'tar' else {},
                   slipway_rke2_environment | default({}),
                   {'INSTALL_RKE2_VERSION': 'v' ~ slipway__recipe_version, 'INSTALL_RKE2_TYPE': slipway__recipe_host.type}) }}
