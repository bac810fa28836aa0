---
# The table is only read: a stat of a dead NFS mount would hang.
- name: Reread the mount table until they have gone
  ansible.builtin.shell:
    cmd: |
      held=$(cat) limit={{ slipway_begun.timeout | round(0, 'ceil') | int }} began=$(date +%s)
      while LC_ALL=C grep -qF -e "$held" {{ slipway_mountinfo_path | quote }}; do
        if [ "$limit" -gt 0 ] && [ $(($(date +%s) - began)) -ge "$limit" ]; then break; fi
        sleep 1
      done
    stdin: "{{ slipway_held | join('\n') }}"
  changed_when: false
  ignore_unreachable: true

- name: Read the mount table again
  ansible.builtin.slurp:
    src: "{{ slipway_mountinfo_path }}"
  register: slipway_table
  ignore_unreachable: true

- name: Reach the host again
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }} is unreachable"
  when: slipway_table is unreachable

- name: See that no volume is mounted
  slipway.k8s.wait_for_unmount:
    name: "{{ slipway_node.name }}"
    mountinfo: "{{ slipway_table.content }}"
    timeout: "{{ slipway_timeout }}"
    accept: "{{ slipway_accept }}"
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false
