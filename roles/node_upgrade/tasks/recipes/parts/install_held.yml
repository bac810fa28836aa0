---
# Installs slipway__packages at slipway__kubeadm_version, with the commands of the kubeadm manual.
- name: Install with apt
  when: slipway__package_manager == 'apt-get'
  environment:
    DEBIAN_FRONTEND: noninteractive
  block:
    - name: Lift the hold on {{ slipway__packages | join(' and ') }}
      ansible.builtin.command:
        argv: "{{ ['apt-mark', 'unhold'] + slipway__packages }}"
      changed_when: true

    - name: Install the packages with apt-get
      ansible.builtin.command:
        argv: >-
          {{ ['apt-get', 'install', '-y', '-o', 'Dpkg::Options::=--force-confold']
             + slipway__packages | map('regex_replace', '$', '=' ~ slipway__kubeadm_version ~ '-*') | list }}
      changed_when: true
  always:
    - name: Hold {{ slipway__packages | join(' and ') }}
      ansible.builtin.command:
        argv: "{{ ['apt-mark', 'hold'] + slipway__packages }}"
      changed_when: true

- name: Install with dnf or yum
  when: slipway__package_manager != 'apt-get'
  block:
    - name: Read the package manager's version
      ansible.builtin.command:
        argv: ["{{ slipway__package_manager }}", --version]
      register: slipway__dnf_version
      changed_when: false

    - name: Install the packages past the repository's exclude list
      ansible.builtin.command:
        argv: >-
          {{ [slipway__package_manager, 'install', '-y']
             + slipway__packages | map('regex_replace', '$', '-' ~ slipway__kubeadm_version ~ '-*') | list
             + ['--setopt=disable_excludes=kubernetes' if 'dnf5' in slipway__dnf_version.stdout
                else '--disableexcludes=kubernetes'] }}
      changed_when: true
