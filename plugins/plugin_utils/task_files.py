"""Finds the user's task files, and loads them without running them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.block import Block
from ansible.playbook.helpers import load_list_of_blocks

from ansible import constants

# NAME.yml brings NAME.HOOK.yml for each of these, where they exist.
OWN_HOOKS = ("preflight", "prepare", "after_control_plane")
HOOKS = (*OWN_HOOKS, "before_drain", "after_uncordon", "on_failure", "on_finish")
INCLUDES = ("include_role", "include_tasks", "include_vars")
ON_CONTROLLER = ("add_host", "assert", "debug", "fail", "meta", "pause", "set_fact", *INCLUDES)


def find(variable: str, given: object, folders: list[str]) -> str:
    for folder in folders if isinstance(given, str) and given else []:
        path = Path(folder, Path(str(given)).expanduser())
        if path.is_file():
            return str(path.resolve())
    why = f"there is no file {given} in {', '.join(dict.fromkeys(folders))}" if given else "it is not set"
    raise AnsibleError(f"{variable} must name a file that holds a list of tasks; {why}")


def files_by_hook(variables: dict[str, Any], folders: list[str]) -> dict[str, list[str]]:
    """The upgrade's own file is under "upgrade"."""
    hooks = variables.get("hooks")
    if not isinstance(hooks, dict) or any(hook not in HOOKS for hook in hooks):
        raise AnsibleError(f"slipway_hooks must map some of {', '.join(HOOKS)} to task files; it is {hooks}")
    main = Path(find("slipway_upgrade_tasks", variables.get("upgrade_tasks"), folders))
    files = {"upgrade": [str(main)]}
    for hook in HOOKS:
        beside = main.with_suffix(f".{hook}{main.suffix}")
        given = hooks.get(hook) or []
        files[hook] = [str(beside)] if hook in OWN_HOOKS and beside.is_file() else []
        for one in given if isinstance(given, list) else [given]:
            files[hook].append(find(f"slipway_hooks.{hook}", one, folders))
    return files


def search_roles_beside(paths: Iterable[str]) -> None:
    """Ansible looks for roles beside the playbook, which may be ours. It has no other way to add one."""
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
    given = {"variable_manager": parent.get_variable_manager(), "loader": parent.get_loader()}
    blocks = load_list_of_blocks(
        [entry], parent.get_play(), parent._parent, parent._role, use_handlers=handlers, **given
    )
    return list(tasks_in(blocks))


def action_of(task: Any) -> str:
    return str(task.action.rpartition(".")[2])


def connects(task: Any) -> bool:
    """Whether the task is known to log in to its host."""
    is_elsewhere = task.delegate_to or task.connection == "local"
    return not is_elsewhere and action_of(task) not in ON_CONTROLLER


def may_connect(task: Any) -> bool:
    return connects(task) or action_of(task) in ("include_role", "include_tasks")


def chosen_by_tags(tasks: list[Any], variables: dict[str, Any], depth: int = 5) -> Iterator[bool | None]:
    """For each task, whether --tags and --skip-tags let it run. None for an include that is not known."""
    for task in tasks:
        is_chosen = task.evaluate_tags(
            variables["ansible_run_tags"], variables["ansible_skip_tags"], variables
        )
        if not is_chosen or action_of(task) not in ("include_role", "include_tasks"):
            yield bool(is_chosen)
            continue
        args = {key: task.args[key] for key in ("file", "name", "role", "tasks_from") if key in task.args}
        action, inner = action_of(task).replace("include", "ansible.builtin.import"), []
        entry = {
            action: task.args.get("_raw_params", args),
            "tags": task.args.get("apply", {}).get("tags", []),
        }
        with suppress(AnsibleError):
            inner = _imported(entry, task) if depth else []
        yield from chosen_by_tags(inner, variables, depth - 1) if inner else [None]


def tasks_in(items: list[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Block):
            yield from tasks_in([*item.block, *item.rescue, *item.always])
        else:
            yield item
