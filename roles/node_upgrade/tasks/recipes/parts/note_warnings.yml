---
- name: Pass the warnings on to the plan
  ansible.builtin.set_fact:
    slipway_warnings: >-
      {{ slipway_warnings | default([])
         + slipway__recipe_check.stdout_lines | select('match', 'warning: ') | map('regex_replace', '^warning: ', '') | list }}
