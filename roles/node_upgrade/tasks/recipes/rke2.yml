---
# Upgrades RKE2 with its install script, which picks the RPMs or the tarball, and then restarts it.
- name: Require an RKE2 release
  ansible.builtin.assert:
    that: slipway_target_version | default('') | string is match('v?[0-9]+[.][0-9]+[.][0-9]+(-rc[0-9]+)?[+]rke2r[0-9]+$')
    fail_msg: The rke2 recipe needs slipway_target_version to name a release, such as v1.34.3+rke2r1.
    quiet: true

- name: Upgrade RKE2
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__rke2_type: "{{ 'server' if slipway__is_server | bool else 'agent' }}"
  block:
    - name: Tell a server from an agent
      ansible.builtin.import_tasks: parts/find_role.yml
      vars:
        slipway__server_unit: rke2-server

    - name: Make a private folder for the install script
      ansible.builtin.tempfile:
        state: directory
        prefix: slipway-rke2-
      register: slipway__rke2_folder

    - name: Fetch the install script
      ansible.builtin.get_url:
        url: "{{ slipway_rke2_installer | default('https://get.rke2.io') }}"
        checksum: "{{ slipway_rke2_installer_checksum | default(omit) }}"
        dest: "{{ slipway__rke2_folder.path }}/install.sh"
        mode: "0600"
        timeout: 60

    - name: Install the release
      ansible.builtin.command:
        argv: [sh, "{{ slipway__rke2_folder.path }}/install.sh"]
      environment: >-
        {{ slipway_rke2_environment | default({}) | combine({
             'INSTALL_RKE2_VERSION': 'v' ~ slipway_target_version | regex_replace('^v', ''),
             'INSTALL_RKE2_TYPE': slipway__rke2_type }) }}
      changed_when: true

    - name: Restart RKE2
      ansible.builtin.systemd_service:
        name: rke2-{{ slipway__rke2_type }}
        state: restarted
        daemon_reload: true
  always:
    - name: Remove the install script
      ansible.builtin.file:
        path: "{{ slipway__rke2_folder.path }}"
        state: absent
      when: slipway__rke2_folder.path is defined
