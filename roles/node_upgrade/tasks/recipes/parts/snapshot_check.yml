---
# Which host goes first is not known yet, so every host that might take the snapshot is asked. One that can is enough.
# Status 3 is from a host that holds no datastore.
- name: Check for an etcd snapshot
  when:
    - slipway_node.control_plane | bool or slipway_node.etcd | default(false) | bool
    - slipway__recipe_backup not in ['false', 'no']
  vars:
    slipway__recipe_backup: "{{ slipway_etcd_backup | default('auto') | lower }}"
    slipway__recipe_asked: >-
      {{ ansible_play_hosts | map('extract', hostvars) | selectattr('slipway__recipe_etcd.rc', 'defined')
         | map(attribute='slipway__recipe_etcd') | list }}
    slipway__recipe_lacking: "{{ 0 not in slipway__recipe_asked | map(attribute='rc') }}"
    slipway__recipe_why: "no snapshot of the datastore can be taken on this host: {{ slipway__recipe_etcd.stderr | regex_replace('[.]$', '') }}."
  block:
    - name: Check slipway_etcd_backup
      ansible.builtin.fail:
        msg: slipway_etcd_backup must be auto, true or false, and is {{ slipway__recipe_backup }}
      when: slipway__recipe_backup not in ['auto', 'true', 'yes']

    - name: Ask whether a snapshot can be taken here
      ansible.builtin.command: sh -s check_snapshot {{ slipway__recipe_distribution }}
      register: slipway__recipe_etcd
      changed_when: false
      failed_when: false

    # Once the upgrade has begun, it is too late for a snapshot, and a refusal would only hold up the repair.
    - name: Require a snapshot
      ansible.builtin.fail:
        msg: "{{ slipway__recipe_why }} Fix that; or back up the cluster yourself, and set slipway_etcd_backup to false."
      when:
        - slipway__recipe_lacking | bool
        - slipway__recipe_backup != 'auto' or slipway__recipe_etcd.rc != 3
        - "'resumed' not in slipway__recipe_asked | map(attribute='stdout')"

    - name: Warn that there will be no snapshot
      ansible.builtin.set_fact:
        slipway_warnings: "{{ slipway_warnings | default([]) + [slipway__recipe_why ~ ' Back up the cluster yourself first.'] }}"
      when: slipway__recipe_lacking | bool
