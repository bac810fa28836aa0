"""The role's place in the user's playbook: which plays follow, and in which batches they bring their hosts.

Ansible tells a plugin nothing of other plays, so the playbook is loaded once more from the command line.
"""

import functools
import json
from collections.abc import Iterator
from itertools import chain, dropwhile, repeat
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook import Playbook
from ansible.utils.helpers import pct_to_int

from ansible import context

from .run_folder import FOLDER
from .task_files import tasks_in

ROLE = "slipway.k8s.node_upgrade"
# A play of slipway's own playbook has this variable.
PART = "slipway__part"


def _given() -> list[str]:
    """Each a path, or the name of a collection's playbook."""
    return [str(Path(one).resolve()) if Path(one).exists() else one for one in context.CLIARGS["args"]]


def playbook_folders(loader: Any) -> list[str]:
    """The folders of the user's playbooks: first those that import one of slipway's, then those named."""

    def importers(path: Path) -> Iterator[Path]:
        for play in loader.load_from_file(str(path)) if path.is_file() else []:
            name = str(play.get("import_playbook") or play.get("ansible.builtin.import_playbook") or "")
            if name.startswith("slipway.k8s."):
                yield path
            elif name:
                yield from importers(path.parent / name)

    named = [path for path in map(Path, _given()) if path.is_file()]
    return [str(path.parent) for path in [*chain.from_iterable(map(importers, named)), *named]]


@functools.cache
def plays_after(task: Any) -> list[Any]:
    """Without the rest of slipway's own playbook, if the task is in that."""
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    index = FOLDER / "playbooks.json"
    index.write_text(json.dumps([{"import_playbook": one} for one in _given()]), encoding="utf-8")
    plays = Playbook.load(str(index), task.get_variable_manager(), task.get_loader()).get_plays()
    own = task.get_play().get_ds()
    later = list(dropwhile(lambda play: play.get_ds() != own, plays))[1:]
    return list(dropwhile(lambda play: play.vars.get(PART, "begin") != "begin", later))


def role_task_in(play: Any) -> Any:
    """A task with the variables that the play gives the role. None if it is not seen to use the role."""
    for task in tasks_in(play.compile()):
        names = [task._role and task._role.get_name(), getattr(task, "_role_name", None)]
        if ROLE in names and task.action != "meta":
            return task
    return None


def batches_of(play: Any, task: Any, templar: Any) -> dict[str, int]:
    """The play's hosts in its order, each with its batch's number. ansible_play_hosts_all has neither."""
    manager = task.get_variable_manager()
    template = templar.copy_with_new_env(available_variables=manager.get_vars(play=play)).template
    serial = template(play.serial) or 0
    if play.order == "shuffle" and serial:
        raise AnsibleError(
            "slipway plans the batches before the first one, so with serial a play cannot have order: shuffle"
        )
    hosts = hosts_matching(task, template(play.hosts), play.order)
    sizes = [pct_to_int(size, len(hosts)) for size in (serial if isinstance(serial, list) else [serial])]
    batches: dict[str, int] = {}
    for batch, size in enumerate(chain(sizes, repeat(sizes[-1]))):
        members = hosts[len(batches) :][: size if size > 0 else None]
        if not members:
            break
        batches.update((host, batch) for host in members)
    return batches


def hosts_matching(task: Any, pattern: Any, order: str | None = None) -> list[str]:
    """Unlike the lookup inventory_hostnames, it heeds --limit and the order."""
    inventory = task.get_variable_manager()._inventory
    return [host.name for host in inventory.get_hosts(pattern, ignore_restrictions=True, order=order)]


def line_up(task: Any, templar: Any, scope: list[str]) -> dict[str, dict[str, int]]:
    """Each host of the roll in the order of its turn, with its play, from 0, and its batch if known."""
    own = batches_of(task.get_play(), task, templar)
    places = {host: {"play": 0, "batch": batch} for host, batch in own.items()}
    later = plays_after(task) if len(own) < len(scope) else []
    for number, play in enumerate(later, 1):
        try:
            batches = batches_of(play, task, templar) if role_task_in(play) else {}
        except AnsibleError:
            # Its hosts rest on what an earlier play will find out.
            continue
        for host in (host for host in batches if host in scope):
            places.setdefault(host, {"play": number, "batch": batches[host]})
    rest = [host for host in scope if host not in places]
    if rest and not later:
        raise AnsibleError(
            f"slipway_hosts has {', '.join(rest[:5])}, which this play lacks, and no play follows"
        )
    return {**places, **{host: {"play": len(later) + 1} for host in rest}}


def variables_of(host: str, number: int, task: Any) -> dict[str, Any]:
    """What the role will see of a host whose turn is yet to come. hostvars lacks a play's and a role's."""
    manager = task.get_variable_manager()
    known = manager._inventory.get_host(host)
    play = next(iter(plays_after(task)[number - 1 :]), None) if number > 0 else None
    own = play and role_task_in(play)
    if not own:
        return dict(manager.get_vars(play=task.get_play(), host=known, task=task))
    # A role that is included has neither of these until it runs.
    role = {**task._role.get_default_vars(), **task._role._role_vars, "role_path": task._role.get_role_path()}
    return {**role, **manager.get_vars(play=play, host=known, task=own)}
