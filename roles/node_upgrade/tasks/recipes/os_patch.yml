---
# Installs every pending update, and reboots. Kubernetes' own packages, and those held or excluded, stay as they are.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/load.yml

- name: Patch the operating system
  become: "{{ slipway_become | default(true) }}"
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Download the updates, if prepare has not
      ansible.builtin.command: sh -s packages download_updates
      when: slipway__recipe_prepared | default('') != 'os_patch'
      changed_when: true

    - name: Install the updates
      ansible.builtin.command: sh -s install_updates
      changed_when: true

    - name: Decide whether to reboot
      ansible.builtin.command: sh -s decide_reboot
      register: slipway__recipe_reboot
      changed_when: false

    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: "{{ slipway_reboot_timeout | default(900) }}"
        reboot_command: "{{ slipway_reboot_command | default(omit) }}"
      when: slipway__recipe_reboot.stdout | length > 0
