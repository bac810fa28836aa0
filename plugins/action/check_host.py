"""For the role: finds out before any write whether a host could be upgraded, and reports that."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import plays, run_folder, survey, task_files
from ..plugin_utils.host import HostAction, reason
from ..plugin_utils.variables import SHARED, read

OWN = "node_name max_unavailable needed upgrade_tasks upgrade_handlers hooks boot_id_path mountinfo_path"


class ActionModule(HostAction):
    _VALID_ARGS = frozenset(["host"])

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        task_vars, run = task_vars or {}, run_folder.load()
        name = self._task.args.get("host", task_vars["inventory_hostname"])
        if name not in run.get("unchecked", []):
            return {"changed": False}
        is_own = name == task_vars["inventory_hostname"]
        variables = task_vars if is_own else plays.variables_of(name, run["unchecked"][name], self._task)
        result: dict[str, Any] = {"report": {}, "files": {}, "handlers": [], "has_shell": True}
        try:
            self._check(variables, [str(Path.cwd()), *run["folders"]], result)
        except AnsibleError as error:
            result["report"]["problems"] = [reason(error)]
        run_folder.save(result, name)
        return {"changed": False}

    def _check(self, variables: dict[str, Any], folders: list[str], result: dict[str, Any]) -> None:
        templar = self._templar.copy_with_new_env(available_variables=variables)
        own, settings = read(templar, variables, OWN), read(templar, variables, f"{SHARED} delegate")
        report = result["report"]
        report.update({key: own.get(key) for key in ("max_unavailable", "needed")}, node=own.get("node_name"))
        report["address"] = variables["hostvars"][variables["inventory_hostname"]].get("ansible_host")
        report["variables"] = [key for key in variables if key.startswith("slipway_") and key[8:9] != "_"]
        report["settings"] = {key: _digest(value) for key, value in settings.items()}

        folders += [str(variables["playbook_dir"]), f"{variables['role_path']}/tasks"]
        files = result["files"] = task_files.files_by_hook(own, folders)
        report["tasks"] = Path(files["upgrade"][0]).name
        report["hooks"] = [hook for hook in task_files.HOOKS if files[hook]]
        tasks = task_files.load("slipway_upgrade_tasks", files["upgrade"][0], self._task)
        _check_tags(tasks, variables, result, has_own_tags=set(self._task.tags) != {"always"})
        if files["after_control_plane"] and plays.PART not in variables:
            raise AnsibleError(
                "the hook after_control_plane is for the playbook; between plays of your own, put a play"
            )
        report["delegates"] = not any(map(task_files.may_connect, tasks))
        # Ansible warns if raw is given an environment, so that is left out where it would mark nothing.
        actions = {
            task_files.action_of(one) for one in tasks if one.delegate_to or task_files.may_connect(one)
        }
        result["marks"] = ["raw"] if actions <= {"raw"} else ["raw", "environment"]
        # A role's conditional tasks may be for other hosts, where their handlers would do harm.
        sure = [task for task in tasks if task._role is self._task._role or not task.when]
        result["handlers"] = _topics([task.notify for task in sure], templar)
        if "upgrade_handlers" in own:
            path = task_files.find("slipway_upgrade_handlers", own["upgrade_handlers"], folders)
            handlers = task_files.load("slipway_upgrade_handlers", path, self._task, handlers=True)
            result["handlers"] = _topics([one.name or one.listen for one in handlers], templar)
            tasks += handlers
        for hook in report["hooks"]:
            for path in files[hook]:
                tasks += task_files.load(f"slipway_hooks.{hook}", path, self._task)

        paths = result["paths"] = [own.get("boot_id_path", ""), own.get("mountinfo_path", "")]
        try:
            boot, table = self.boot_and_mounts(*paths)
            report.update(boot, shows_volumes=survey.shows_volumes(table) if paths[1] else None)
        except AnsibleError:
            # Such as Talos, which is upgraded through an API.
            result["has_shell"] = bool(paths[1]) or any(map(task_files.connects, tasks))
            if result["has_shell"]:
                raise
            return
        wishes = [self._task._parent.become, variables.get("ansible_become")]
        wishes += [task.become for task in tasks if not task.delegate_to]
        become = any(_is_true(wish, templar) for wish in wishes)
        # The survey also shows that become works, so a host gets one call for both.
        if "target_version" in settings:
            report["survey"] = survey.of_host(self, variables, templar, tasks, become=become)
        elif become:
            self.output_or_refusal("true", become=True)


def _check_tags(tasks: list[Any], variables: Any, result: dict[str, Any], *, has_own_tags: bool) -> None:
    """Notes the tags that narrow the tasks. Other tags leave out a role that has its own, as any role."""
    only, skip = (sorted(set(variables[f"ansible_{kind}_tags"]) - {"all"}) for kind in ("run", "skip"))
    chosen = set(task_files.chosen_by_tags(tasks, variables)) if only or skip else {True}
    if chosen != {True}:
        flags = {"--tags": only, "--skip-tags": skip}
        result["tags"] = " ".join(f"{flag} {','.join(tags)}" for flag, tags in flags.items() if tags)
    if chosen == {False}:
        result["left_out"] = has_own_tags and bool(only)
        raise AnsibleError(f"{result['tags']} leaves out all its tasks, so it would be drained for nothing")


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
