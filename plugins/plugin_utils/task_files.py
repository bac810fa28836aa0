"""Finds the user's task files, and loads them without running them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.block import Block
from ansible.playbook.helpers import load_list_of_blocks

from ansible import constants

HOOKS = (
    "preflight",
    "prepare",
    "before_drain",
    "after_uncordon",
    "after_control_plane",
    "on_failure",
    "on_finish",
)
# NAME.yml brings NAME.HOOK.yml for each of these, where they exist.
OWN_HOOKS = ("preflight", "prepare", "after_control_plane")
INCLUDES = ("include_role", "include_tasks", "include_vars")
ON_CONTROLLER = ("add_host", "assert", "debug", "fail", "meta", "pause", "set_fact", *INCLUDES)


def find(variable: str, given: object, folders: list[str]) -> str:
    for folder in folders if isinstance(given, str) and given else []:
        path = Path(folder, Path(str(given)).expanduser())
        if path.is_file():
            return str(path.resolve())
    why = f"there is no file {given} in {', '.join(dict.fromkeys(folders))}" if given else "it is not set"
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


def search_roles_beside(paths: Iterable[str]) -> None:
    """Ansible looks for roles beside the playbook, and ours is in the collection.

    It has no other way to add a folder.
    """
    for folder in (str(Path(path).parent / "roles") for path in paths):
        if folder not in constants.DEFAULT_ROLES_PATH:
            constants.DEFAULT_ROLES_PATH.append(folder)


def load(variable: str, path: str, parent: Any, *, handlers: bool = False) -> list[Any]:
    """Every task that the file holds or imports, as an import beside the task `parent` would load it."""
    search_roles_beside([path])
    tasks = _imported({"ansible.builtin.import_tasks": path}, parent, handlers=handlers)
    if not tasks:
        raise AnsibleError(f"{variable} must name a file that holds a list of tasks; {path} holds none")
    return tasks


def _imported(entry: dict[str, Any], parent: Any, *, handlers: bool = False) -> list[Any]:
    given = {
        "role": parent._role,
        "variable_manager": parent.get_variable_manager(),
        "loader": parent.get_loader(),
    }
    return list(
        tasks_in(
            load_list_of_blocks([entry], parent.get_play(), parent._parent, use_handlers=handlers, **given)
        )
    )


def action_of(task: Any) -> str:
    return str(task.action.rpartition(".")[2])


def connects(task: Any) -> bool:
    """Whether the task is known to log in to its host."""
    is_elsewhere = task.delegate_to or task.connection == "local"
    return not is_elsewhere and action_of(task) not in ON_CONTROLLER


def may_connect(task: Any) -> bool:
    return connects(task) or action_of(task) in ("include_role", "include_tasks")


def chosen_by_tags(tasks: list[Any], variables: dict[str, Any], depth: int = 5) -> Iterator[bool | None]:
    """For each task, whether --tags and --skip-tags let it run.

    None for an include that cannot be followed yet.
    """
    for task in tasks:
        is_chosen = bool(
            task.evaluate_tags(variables["ansible_run_tags"], variables["ansible_skip_tags"], variables)
        )
        if not is_chosen or action_of(task) not in ("include_role", "include_tasks"):
            yield is_chosen
            continue
        args = {
            key: value
            for key, value in task.args.items()
            if key in ("_raw_params", "file", "name", "role", "tasks_from")
        }
        entry = {action_of(task).replace("include", "ansible.builtin.import"): args.get("_raw_params", args)}
        try:
            inner = (
                _imported({**entry, "tags": task.args.get("apply", {}).get("tags", [])}, task)
                if depth
                else []
            )
        except AnsibleError:
            inner = []
        yield from chosen_by_tags(inner, variables, depth - 1) if inner else [None]


def tasks_in(items: list[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Block):
            yield from tasks_in([*item.block, *item.rescue, *item.always])
        else:
            yield item
