---
# The table is only read: a stat of a dead NFS mount would hang.
- name: Reread the mount table until they have gone
  ansible.builtin.shell:
    cmd: |
      held=$(cat) limit={{ slipway__begun.timeout | round(0, 'ceil') | int }} began=$(date +%s)
      while LC_ALL=C grep -qF -e "$held" {{ slipway_mountinfo_path | quote }}; do
        if [ "$limit" -gt 0 ] && [ $(($(date +%s) - began)) -ge "$limit" ]; then break; fi
        sleep 1
      done
    stdin: "{{ slipway__held | join('\n') }}"
  changed_when: false
  ignore_unreachable: true

- name: Read the mount table again
  ansible.builtin.slurp:
    src: "{{ slipway_mountinfo_path }}"
  register: slipway__table
  ignore_unreachable: true

- name: Reach the host again
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }} is unreachable"
  when: slipway__table is unreachable

- name: See that no volume is mounted
  slipway.k8s.wait_for_unmount:
    name: "{{ slipway_node.name }}"
    mountinfo: "{{ slipway__table.content }}"
    timeout: "{{ slipway_timeout }}"
    accept: "{{ slipway_accept }}"
  delegate_to: "{{ slipway_delegate }}"
  become: false
  vars:
    ansible_become: false
