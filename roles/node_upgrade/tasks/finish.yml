---
- name: End the run, whatever the play does with errors
  ignore_errors: false
  ignore_unreachable: false
  any_errors_fatal: false
  vars:
    slipway__has_hooks: "{{ slipway__begun.hooks | intersect(['on_failure', 'on_finish']) | length > 0 }}"
  block:
    - name: Fail where there was no plan
      ansible.builtin.fail:
        msg: The run ended before its plan, perhaps at a meta task in a preflight hook. Nothing was changed.
      when: slipway__begun.hooks is not defined
      run_once: true # noqa: run-once[task]

    - name: Finish
      ansible.builtin.import_tasks: parts/step.yml
      when: slipway__begun.run is defined
      vars:
        slipway__doing: Check the nodes and volumes, and close the roll
        slipway__step: finish
        slipway__then: "{{ '' if slipway__has_hooks | bool else 'release' }}"
        slipway__nodes: "{{ slipway__answer.wave | default([]) if slipway__stopping is defined else [] }}"
        slipway__troubled: "{{ slipway__answer.troubled | default({}) if slipway__stopping is defined else {} }}"

    # Even a task that is skipped takes a process for each host.
    - name: Leave out the hooks if there are none
      ansible.builtin.meta: end_play
      when: slipway__may_end_play is defined and not slipway__has_hooks | bool

    - name: Run the hooks that end a run
      ansible.builtin.include_tasks: parts/after_run.yml
      when: slipway__begun.run is defined and slipway__has_hooks | bool

    - name: Note that the run is over
      ansible.builtin.set_fact:
        slipway__run: { hosts: {}, hooks: [] }
      run_once: true # noqa: run-once[task]
      delegate_to: localhost
      delegate_facts: true
