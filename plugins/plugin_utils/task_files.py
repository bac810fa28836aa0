"""Finds the user's task files, and loads them without running them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.block import Block
from ansible.playbook.helpers import load_list_of_blocks
from ansible.playbook.task_include import TaskInclude

from ansible import constants

HOOKS = ("preflight", "prepare", "before_drain", "after_uncordon", "on_failure", "on_finish")
# NAME.yml brings NAME.preflight.yml and NAME.prepare.yml, where they exist.
OWN_HOOKS = ("preflight", "prepare")
INCLUDES = ("include_role", "include_tasks", "include_vars")
ON_CONTROLLER = ("add_host", "assert", "debug", "fail", "meta", "pause", "set_fact", *INCLUDES)


def find(variable: str, given: object, folders: list[str]) -> str:
    for folder in folders if isinstance(given, str) and given else []:
        path = Path(folder, Path(str(given)).expanduser())
        if path.is_file():
            return str(path.resolve())
    why = f"there is no file {given}" if given else "it is not set"
    raise AnsibleError(f"{variable} must name a file that holds a list of tasks; {why}")


def files_by_hook(upgrade: object, hooks: object, folders: list[str]) -> dict[str, list[str]]:
    """The upgrade's own file is under "upgrade"."""
    if not isinstance(hooks, dict) or any(hook not in HOOKS for hook in hooks):
        raise AnsibleError(f"slipway_hooks must map some of {', '.join(HOOKS)} to task files; it is {hooks}")
    main = Path(find("slipway_upgrade_tasks", upgrade, folders))
    files = {"upgrade": [str(main)]}
    for hook in HOOKS:
        beside = main.with_suffix(f".{hook}{main.suffix}")
        given = hooks.get(hook) or []
        files[hook] = [str(beside)] if hook in OWN_HOOKS and beside.is_file() else []
        for one in given if isinstance(given, list) else [given]:
            files[hook].append(find(f"slipway_hooks.{hook}", one, folders))
    return files


def search_roles_beside(paths: list[str]) -> bool:
    """Ansible looks for roles beside the playbook, and ours is in the collection."""
    for folder in (str(Path(path).parent / "roles") for path in paths):
        if folder not in constants.DEFAULT_ROLES_PATH:
            constants.DEFAULT_ROLES_PATH.append(folder)
    return True


def load(variable: str, path: str, parent: Any, *, handlers: bool = False) -> list[Any]:
    """Every task that the file holds or imports, as an include beside the task `parent` would load it."""
    loader = parent.get_loader()
    search_roles_beside([path])
    # ansible-core 2.19 began to ask which text may be a template.
    code = loader.load_from_file.__code__
    trust = {"trusted_as_template": True} if "trusted_as_template" in code.co_varnames else {}
    data = loader.load_from_file(path, **trust)
    if not data or not isinstance(data, list):
        raise AnsibleError(f"{variable} must name a file that holds a list of tasks; {path} holds none")
    given = {"role": parent._role, "variable_manager": parent.get_variable_manager(), "loader": loader}
    include = TaskInclude.load({"ansible.builtin.include_tasks": path}, block=parent._parent, **given)
    blocks = load_list_of_blocks(data, parent.get_play(), include, use_handlers=handlers, **given)
    return list(_tasks_in(blocks))


def connects(task: Any) -> bool:
    """Whether the task is known to log in to its host."""
    is_elsewhere = task.delegate_to or task.connection == "local"
    return not is_elsewhere and task.action.rpartition(".")[2] not in ON_CONTROLLER


def _tasks_in(items: list[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Block):
            yield from _tasks_in([*item.block, *item.rescue, *item.always])
        else:
            yield item
