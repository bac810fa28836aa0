---
- name: Look at the installation of {{ slipway__recipe_distribution }}
  ansible.builtin.command: sh -s survey_{{ slipway__recipe_distribution }}
  register: slipway__recipe_survey
  changed_when: false

- name: Note the installation
  ansible.builtin.set_fact:
    slipway__recipe_host: "{{ dict(slipway__recipe_survey.stdout_lines | map('split', '=', 1)) }}"
