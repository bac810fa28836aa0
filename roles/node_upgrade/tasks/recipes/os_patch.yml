---
# Installs every pending update, and reboots. Packages that are held or excluded stay as they are.
- name: Patch the operating system
  become: "{{ slipway_become | default(true) }}"
  block:
    - name: Find the package manager
      ansible.builtin.import_tasks: parts/find_package_manager.yml

    - name: Refresh the package lists
      ansible.builtin.command:
        argv: ["{{ slipway__package_manager }}", update]
      when: slipway__package_manager == 'apt-get'
      changed_when: false

    - name: Install the updates
      ansible.builtin.command:
        argv: >-
          {{ ['apt-get', 'dist-upgrade', '-y', '-o', 'Dpkg::Options::=--force-confold']
             if slipway__package_manager == 'apt-get' else [slipway__package_manager, 'upgrade', '-y'] }}
      environment:
        DEBIAN_FRONTEND: noninteractive
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: "{{ slipway_reboot_timeout | default(900) }}"
        reboot_command: "{{ slipway_reboot_command | default(omit) }}"
      when: slipway_reboot | default(true) | bool
