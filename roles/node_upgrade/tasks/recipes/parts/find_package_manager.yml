---
- name: Find the package manager
  ansible.builtin.shell: command -v apt-get || command -v dnf || command -v yum
  register: slipway__package_manager_found
  changed_when: false
  failed_when: false

- name: Require apt-get, dnf or yum
  ansible.builtin.assert:
    that: slipway__package_manager_found.stdout | default('') | length > 0
    fail_msg: >-
      This recipe needs apt-get, dnf or yum, and found none on {{ inventory_hostname }}.
      {{ slipway__package_manager_found.module_stderr | default('') }}
    quiet: true

- name: Note the package manager
  ansible.builtin.set_fact:
    slipway__package_manager: "{{ slipway__package_manager_found.stdout | trim | basename }}"
