---
- name: Require one version
  ansible.builtin.assert:
    that: kube_version | default('unset') | string == slipway_target_version | string | regex_replace('^v', '')
    fail_msg: kubespray installs kube_version, so set that to the same version as slipway_target_version, such as 1.34.3.
    quiet: true
