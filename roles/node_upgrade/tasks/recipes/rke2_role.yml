---
# Installs RKE2 with the role lablabs.rke2, and restarts it. Not before the drain: a crash would then upgrade the node.
- name: Load the recipe
  ansible.builtin.import_tasks: parts/rke2_load.yml

- name: Upgrade with the RKE2 role
  become: "{{ slipway_become | default(true) }}"
  block:
    - name: See whether an earlier run has installed it
      ansible.builtin.command:
        cmd: sh -s require_rke2_release
        stdin: "{{ slipway__sh }}"
      register: slipway__recipe_installed
      changed_when: false
      failed_when: false

    # The role fails where the running program has been replaced already.
    - name: Run the role's installation
      ansible.builtin.import_role:
        name: lablabs.rke2
        tasks_from: rke2.yml
      when: slipway__recipe_installed.rc != 0

    - name: Restart RKE2
      ansible.builtin.command:
        cmd: sh -s restart_rke2 {{ rke2_type | quote }}
        stdin: "{{ slipway__sh }}"
      changed_when: true
