---
# For any hook from before_drain on: posts what happened as JSON. A message that is lost does not stop the roll.
- name: Require the webhook's address
  ansible.builtin.assert:
    that: slipway_webhook_url | default('', true) is match('https?://')
    fail_msg: The webhook hook needs slipway_webhook_url, which begins with https:// or http://.
    quiet: true

- name: Send the message
  ansible.builtin.import_tasks: parts/call.yml
  vars:
    slipway__hook_service: The webhook
    slipway__hook_optional: true
    slipway__hook_base: "{{ slipway_webhook_url }}"
    slipway__hook_headers: "{{ slipway_webhook_headers | default({}) }}"
    slipway__hook_node: "{{ '' if slipway_outcome.hook == 'on_finish' else slipway_node.name }}"
    slipway__hook_news:
      before_drain: "{{ slipway__hook_node }} is cordoned, and will be drained"
      after_uncordon: "{{ slipway__hook_node }} is upgraded"
      on_failure: "{{ slipway__hook_node }} failed at '{{ slipway_outcome.task | default('') }}': {{ slipway_outcome.error | default('') }}"
      on_finish: "{{ slipway_outcome.state }}: {{ slipway_outcome.msg | default('') }}"
    # Chat services read <…> in `text` as links and mentions.
    slipway__hook_text: >-
      {{ ('Roll ' ~ slipway_outcome.name | default(slipway_outcome.roll, true) ~ ': ' ~ slipway__hook_news[slipway_outcome.hook])
         | replace('&', '&amp;') | replace('<', '&lt;') | replace('>', '&gt;') }}
    slipway__hook_requests:
      - method: POST
        path: ""
        body: "{{ slipway_webhook_body | default(slipway_outcome | combine({'node': slipway__hook_node, 'text': slipway__hook_text})) }}"
