---
# Upgrades K3s by replacing its binary. Its install script would rewrite the unit, and lose the flags in it.
- name: Require a K3s release
  ansible.builtin.assert:
    that: slipway_target_version | default('') | string is match('v?[0-9]+[.][0-9]+[.][0-9]+(-rc[0-9]+)?[+]k3s[0-9]+$')
    fail_msg: The k3s recipe needs slipway_target_version to name a release, such as v1.34.3+k3s1.
    quiet: true

- name: Upgrade K3s
  become: "{{ slipway_become | default(true) }}"
  vars:
    slipway__k3s_path: "{{ slipway_k3s_binary | default('/usr/local/bin/k3s') }}"
    slipway__k3s_release: >-
      {{ slipway_k3s_releases | default('https://github.com/k3s-io/k3s/releases/download') ~ '/v'
         ~ slipway_target_version | regex_replace('^v', '') | replace('+', '%2B') }}
    slipway__k3s_builds:
      x86_64: { file: k3s, sums: sha256sum-amd64.txt }
      aarch64: { file: k3s-arm64, sums: sha256sum-arm64.txt }
      armv7l: { file: k3s-armhf, sums: sha256sum-arm.txt }
  block:
    - name: Check that K3s is installed where it is expected
      ansible.builtin.command:
        argv: ["{{ slipway__k3s_path }}", --version]
      changed_when: false

    - name: Tell a server from an agent
      ansible.builtin.import_tasks: parts/find_role.yml
      vars:
        slipway__server_unit: k3s

    - name: Read the machine's architecture, for which K3s must have a build
      ansible.builtin.command: uname -m
      register: slipway__machine
      changed_when: false
      failed_when: slipway__machine.stdout not in slipway__k3s_builds

    # Not onto the binary itself: on ansible-core 2.16 a wrong checksum deletes the destination.
    - name: Download the release, and verify its checksum
      ansible.builtin.get_url:
        url: "{{ slipway__k3s_release }}/{{ slipway__k3s_builds[slipway__machine.stdout].file }}"
        checksum: "sha256:{{ slipway__k3s_release }}/{{ slipway__k3s_builds[slipway__machine.stdout].sums }}"
        dest: "{{ slipway__k3s_path }}.download"
        mode: "0600"
        timeout: 60

    - name: Replace the binary
      ansible.builtin.copy:
        src: "{{ slipway__k3s_path }}.download"
        dest: "{{ slipway__k3s_path }}"
        remote_src: true
        mode: "0755"

    - name: Remove the download
      ansible.builtin.file:
        path: "{{ slipway__k3s_path }}.download"
        state: absent

    - name: Restart K3s
      ansible.builtin.systemd_service:
        name: "{{ slipway_k3s_service | default('k3s' if slipway__is_server | bool else 'k3s-agent') }}"
        state: restarted
