---
# With slipway__recipe_probe, this only asks whether the release exists.
# Not onto the binary itself: on ansible-core 2.16 a wrong checksum deletes the destination.
- name: Fetch the K3s release
  ansible.builtin.get_url:
    url: "{{ slipway__recipe_release }}/{{ slipway__recipe_files[slipway__recipe_host.arch] }}"
    checksum: "sha256:{{ slipway__recipe_release }}/sha256sum-{{ slipway__recipe_host.arch }}.txt"
    dest: "{{ slipway__recipe_k3s }}.{{ 'probe' if slipway__recipe_probe | default(false) else 'download' }}"
    mode: "0600"
    timeout: 60
  check_mode: "{{ slipway__recipe_probe | default(ansible_check_mode) }}"
  changed_when: not slipway__recipe_probe | default(false)
  vars:
    slipway__recipe_files: { amd64: k3s, arm64: k3s-arm64, arm: k3s-armhf, s390x: k3s-s390x }
    slipway__recipe_release: >-
      {{ slipway_k3s_releases | default('https://github.com/k3s-io/k3s/releases/download') ~ '/v'
         ~ slipway__recipe_version | replace('+', '%2B') }}
