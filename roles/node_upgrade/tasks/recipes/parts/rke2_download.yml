---
# With slipway__recipe_probe, this only asks whether the files exist.
- name: Fetch RKE2
  environment: "{{ slipway__recipe_environment }}"
  check_mode: "{{ slipway__recipe_probe | default(ansible_check_mode) }}"
  vars:
    slipway__recipe_into: "{{ slipway__recipe_folder ~ ('-' if slipway__recipe_probe | default(false) else '/') }}"
    slipway__recipe_release: "{{ slipway__recipe_releases }}/v{{ slipway__recipe_version | replace('+', '%2B') }}"
    slipway__recipe_sums: sha256sum-{{ slipway__recipe_host.arch }}.txt
    slipway__recipe_tarball: rke2.linux-{{ slipway__recipe_host.arch }}.tar.gz
  block:
    - name: Make a private folder for the downloads
      ansible.builtin.file:
        path: "{{ slipway__recipe_folder }}"
        state: directory
        mode: "0700"
      when: not slipway__recipe_probe | default(false)

    - name: Fetch the install script
      ansible.builtin.get_url:
        url: "{{ slipway_rke2_installer | default('https://get.rke2.io') }}"
        checksum: "{{ slipway_rke2_installer_checksum | default(omit) }}"
        dest: "{{ slipway__recipe_into }}install.sh"
        force: true
        mode: "0600"
        timeout: 60
      changed_when: not slipway__recipe_probe | default(false)

    - name: Fetch the tarball and its checksum
      ansible.builtin.get_url:
        url: "{{ slipway__recipe_release }}/{{ item }}"
        checksum: "{{ 'sha256:' ~ slipway__recipe_release ~ '/' ~ slipway__recipe_sums if item == slipway__recipe_tarball else omit }}"
        dest: "{{ slipway__recipe_into }}{{ item }}"
        force: true
        mode: "0600"
        timeout: 60
      loop: ["{{ slipway__recipe_tarball }}", "{{ slipway__recipe_sums }}"]
      when: slipway__recipe_releases | length > 0
      changed_when: not slipway__recipe_probe | default(false)
