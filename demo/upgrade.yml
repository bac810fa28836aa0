---
# Run on each node once it is drained. On real nodes these would install packages and restart the kubelet.
- name: Restart the simulated kubelet at the new version
  ansible.builtin.copy:
    content: "{{ slipway_target_version }}"
    dest: "{{ sandbox_kubelet_file }}"
    mode: "0644"
