---
# Which host goes first is not known yet, so every host that might take the snapshot is asked.
- name: Check for an etcd snapshot
  when: slipway_node.control_plane | bool or slipway_node.etcd | default(false) | bool
  vars:
    slipway__recipe_backup: "{{ slipway_etcd_backup | default('auto') | lower }}"
    slipway__recipe_wanted: "{{ slipway__recipe_backup not in ['false', 'no'] }}"
    slipway__recipe_lacking: >-
      {{ slipway__recipe_wanted and not ansible_play_hosts | map('extract', hostvars)
         | selectattr('slipway__recipe_etcd.rc', 'defined') | selectattr('slipway__recipe_etcd.rc', 'eq', 0) | list | length }}
    slipway__recipe_why: "no etcd snapshot can be taken on this host: {{ slipway__recipe_etcd.stderr | default('') }}"
  block:
    - name: Ask whether a snapshot can be taken here
      ansible.builtin.command: sh -s check_snapshot {{ slipway__recipe_distribution }}
      register: slipway__recipe_etcd
      when: slipway__recipe_wanted
      changed_when: false
      failed_when: false

    - name: Require a snapshot
      ansible.builtin.fail:
        msg: >-
          {{ 'slipway_etcd_backup is true, but ' ~ slipway__recipe_why if slipway__recipe_backup in ['true', 'yes']
             else 'slipway_etcd_backup must be auto, true or false, and is ' ~ slipway__recipe_backup }}
      when: slipway__recipe_wanted and slipway__recipe_backup != 'auto' and (slipway__recipe_lacking or slipway__recipe_backup not in ['true', 'yes'])

    - name: Warn that there will be no snapshot
      ansible.builtin.set_fact:
        slipway_warnings: "{{ slipway_warnings | default([]) + [slipway__recipe_why ~ '. Back up the cluster yourself first.'] }}"
      when: slipway__recipe_lacking
