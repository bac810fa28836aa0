---
# Sends slipway__hook_requests (each with method, path and body) to slipway__hook_base, from the delegate.
# The URL and the headers may be secrets, and Ansible's own messages quote them. So only the status is told.
- name: Call {{ slipway__hook_service }}
  ansible.builtin.uri:
    url: "{{ slipway__hook_base }}{{ slipway__hook_request.path }}"
    method: "{{ slipway__hook_request.method }}"
    body: "{{ slipway__hook_request.body | default(omit) }}"
    body_format: json
    headers: "{{ slipway__hook_headers }}"
    ca_path: "{{ slipway__hook_ca_cert | default(omit, true) }}"
    follow_redirects: none
    use_netrc: false
    status_code: [200, 201, 202, 204]
    timeout: 30
  loop: "{{ slipway__hook_requests }}"
  loop_control:
    loop_var: slipway__hook_request
  register: slipway__hook_replies
  no_log: true
  changed_when: slipway__hook_request.method != 'GET' and slipway__hook_replies.status | default(0) in [200, 201, 202, 204]
  failed_when: false
  delegate_to: "{{ slipway_delegate | default('localhost') }}"
  become: false
  vars:
    ansible_become: false

- name: See that the call succeeded # noqa: ignore-errors
  ansible.builtin.fail:
    msg: >-
      {{ slipway__hook_service }}
      {{ 'answered with status ' ~ slipway__hook_refused[0].status if slipway__hook_refused[0].status | default(0) > 0
         else 'was not reached: ' ~ slipway__hook_refused[0].msg | default('') | regex_search(slipway__hook_causes)
           | default('check its URL and headers', true) }}
  when: slipway__hook_refused | length > 0
  ignore_errors: "{{ slipway__hook_optional | default(false) }}"
  vars:
    slipway__hook_causes: Connection refused|Name or service not known|failure in name resolution|timed out|CERTIFICATE_VERIFY_FAILED
    slipway__hook_refused: >-
      {{ slipway__hook_replies.results | selectattr('status', 'undefined') | reject('skipped') | list
         + slipway__hook_replies.results | selectattr('status', 'defined') | rejectattr('status', 'in', [200, 201, 202, 204]) | list }}
