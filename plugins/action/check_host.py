"""For the role: finds out before any write whether a host could be upgraded, and reports that."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import survey, task_files
from ..plugin_utils.host import HostAction, reason


class ActionModule(HostAction):
    _VALID_ARGS = frozenset(["host"])

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        strategy = self._task.get_play().strategy
        if strategy.endswith(("free", "host_pinned")):
            raise AnsibleActionFail(
                "slipway takes a wave's hosts through each step together, "
                f"so the play needs strategy: linear, not {strategy}. Nothing was changed."
            )
        name = self._task.args["host"]
        variables = self._variables_of(name, task_vars or {})
        report: dict[str, Any] = {"name": name, "problems": []}
        result: dict[str, Any] = {"report": report, "files": {}, "handlers": [], "has_shell": True}
        try:
            self._check(variables, result)
        except AnsibleError as error:
            report["problems"].append(reason(error))
        return {"changed": False, **result}

    def _variables_of(self, name: str, task_vars: dict[str, Any]) -> dict[str, Any]:
        """A later batch has no turn before the first cordon, and hostvars lacks the play's variables."""
        if name == task_vars["inventory_hostname"]:
            return task_vars
        manager = self._task.get_variable_manager()
        host = manager._inventory.get_host(name)
        return dict(manager.get_vars(play=self._task.get_play(), host=host, task=self._task))

    def _check(self, variables: dict[str, Any], result: dict[str, Any]) -> None:
        templar = self._templar.copy_with_new_env(available_variables=variables)
        asked = templar.template(variables["slipway__asked"])
        report = result["report"]
        report.update(asked["report"])
        report["variables"] = [key for key in variables if key.startswith("slipway_") and key[8:9] != "_"]
        report["settings"] = {key: _digest(value) for key, value in asked["settings"].items()}

        folders = [str(Path.cwd()), *asked["folders"]]
        files = result["files"] = task_files.files_by_hook(asked["tasks"], asked["hooks"], folders)
        report["tasks"] = Path(files["upgrade"][0]).name
        report["hooks"] = [hook for hook in task_files.HOOKS if files[hook]]
        tasks = task_files.load("slipway_upgrade_tasks", files["upgrade"][0], self._task)
        result["handlers"] = _topics([task.notify for task in tasks], templar)
        if asked["handlers"]:
            path = task_files.find("slipway_upgrade_handlers", asked["handlers"], folders[:1])
            handlers = task_files.load("slipway_upgrade_handlers", path, self._task, handlers=True)
            result["handlers"] = _topics([one.name or one.listen for one in handlers], templar)
            tasks += handlers
        for hook in report["hooks"]:
            for path in files[hook]:
                tasks += task_files.load(f"slipway_hooks.{hook}", path, self._task)

        try:
            if asked["mountinfo_path"]:
                report["shows_volumes"] = survey.shows_volumes(self.mount_table(asked["mountinfo_path"]))
            else:
                self.output_of("true", become=False)
        except AnsibleError:
            # Such as Talos, which is upgraded through an API.
            result["has_shell"] = bool(asked["mountinfo_path"]) or any(map(task_files.connects, tasks))
            if result["has_shell"]:
                raise
            return
        wishes = [self._task._parent.become, variables.get("ansible_become")]
        wishes += [task.become for task in tasks if not task.delegate_to]
        become = any(_is_true(wish, templar) for wish in wishes)
        # The survey also shows that become works, so a host gets one call for both.
        if templar.template(variables.get("slipway_target_version")):
            report["survey"] = survey.of_host(self, variables, templar, tasks, become=become)
        elif become:
            self.output_or_refusal("true", become=True)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _topics(values: list[Any], templar: Any) -> list[str]:
    """One that rests on what only its task will know, such as a loop's item, is left out."""
    topics: list[str] = []
    for topic in (topic for value in values for topic in _listed(value)):
        with suppress(AnsibleError):
            topics += _listed(templar.template(topic))
    return list(dict.fromkeys(topics))


def _is_true(value: object, templar: Any) -> bool:
    """A value that rests on what only the task itself will know counts as false."""
    try:
        return bool(boolean(templar.template(value), strict=False))
    except AnsibleError:
        return False


def _digest(value: object) -> str:
    """Settings are only compared, and one may hold a secret."""
    text = json.dumps(value, sort_keys=True, default=str).strip('"')
    return hashlib.sha256(text.encode()).hexdigest()[:12]
