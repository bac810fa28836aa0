---
# Installs slipway_packages at slipway_kubeadm_version, with the commands of the kubeadm manual.
- name: Install with apt
  when: slipway_package_manager == 'apt-get'
  environment:
    DEBIAN_FRONTEND: noninteractive
  block:
    - name: Lift the hold on {{ slipway_packages | join(' and ') }}
      ansible.builtin.command:
        argv: "{{ ['apt-mark', 'unhold'] + slipway_packages }}"
      changed_when: true

    - name: Install the packages with apt-get
      ansible.builtin.command:
        argv: >-
          {{ ['apt-get', 'install', '-y', '-o', 'Dpkg::Options::=--force-confold']
             + slipway_packages | map('regex_replace', '$', '=' ~ slipway_kubeadm_version ~ '-*') | list }}
      changed_when: true
  always:
    - name: Hold {{ slipway_packages | join(' and ') }}
      ansible.builtin.command:
        argv: "{{ ['apt-mark', 'hold'] + slipway_packages }}"
      changed_when: true

- name: Install with dnf or yum
  when: slipway_package_manager != 'apt-get'
  block:
    - name: Read the package manager's version
      ansible.builtin.command:
        argv: ["{{ slipway_package_manager }}", --version]
      register: slipway_dnf_version
      changed_when: false

    - name: Install the packages past the repository's exclude list
      ansible.builtin.command:
        argv: >-
          {{ [slipway_package_manager, 'install', '-y']
             + slipway_packages | map('regex_replace', '$', '-' ~ slipway_kubeadm_version ~ '-*') | list
             + ['--setopt=disable_excludes=kubernetes' if 'dnf5' in slipway_dnf_version.stdout
                else '--disableexcludes=kubernetes'] }}
      changed_when: true
