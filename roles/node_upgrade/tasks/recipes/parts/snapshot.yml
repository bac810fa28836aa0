---
# The first control-plane host takes the snapshot. Where it cannot, as with etcd on servers of its own, another does.
- name: Note each host's place in the roll
  ansible.builtin.set_fact:
    slipway__recipe_place:
      host: "{{ inventory_hostname }}"
      first: "{{ slipway_node.first_control_plane | bool }}"
      resumed: "{{ slipway_node.resumed | default(false) | bool }}"
      able: "{{ slipway__recipe_etcd.rc | default(1) == 0 }}"

- name: Take an etcd snapshot
  vars:
    slipway__recipe_places: >-
      {{ ansible_play_hosts | map('extract', hostvars) | selectattr('slipway__recipe_place', 'defined')
         | map(attribute='slipway__recipe_place') | sort(attribute='first', reverse=true) }}
    slipway__recipe_taker: "{{ slipway__recipe_places | selectattr('able') | map(attribute='host') | first | default('') }}"
    slipway__recipe_unmet: >-
      {{ not slipway__recipe_taker and slipway__recipe_place.first and not slipway__recipe_place.resumed
         and (slipway_etcd_backup | default('auto') | lower in ['true', 'yes'] or slipway__recipe_etcd.rc | default(3) != 3) }}
  when:
    - slipway__recipe_places[0].first
    - inventory_hostname == slipway__recipe_taker or slipway__recipe_unmet
  block:
    - name: Require a host for the snapshot
      ansible.builtin.fail:
        msg: >-
          No host that can take an etcd snapshot is part of this roll. Here, {{ slipway__recipe_etcd.stderr | default('none was tried') }}.
          To go on without one, set slipway_etcd_backup to false.
      when: slipway__recipe_unmet

    - name: Save the snapshot, and verify it
      ansible.builtin.command: >-
        sh -s take_snapshot {{ slipway__recipe_distribution }} {{ slipway__recipe_places[0].resumed | lower }}
      register: slipway__recipe_snapshot
      changed_when: true

    - name: Name the snapshot for the record
      ansible.builtin.set_fact:
        slipway_etcd_snapshot: "{{ slipway__recipe_snapshot.stdout }}"
