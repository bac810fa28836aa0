---
# Asks the repositories what is pending, and changes nothing on the host.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/load.yml

- name: Check the operating system
  become: "{{ slipway_become | default(true) }}"
  check_mode: false
  module_defaults:
    ansible.builtin.command:
      stdin: "{{ slipway__sh }}"
  block:
    - name: Look for updates
      ansible.builtin.command: sh -s check_updates
      register: slipway__recipe_check
      changed_when: false

    - name: Note the warnings
      ansible.builtin.import_tasks: parts/note_warnings.yml

    - name: Leave out a host that has nothing to do
      ansible.builtin.set_fact:
        slipway_needed: false
      when: slipway_skip_patched | default(false) | bool and 'needed' not in slipway__recipe_check.stdout_lines
