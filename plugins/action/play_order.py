"""For the role: the play's hosts in order, and their batches. ansible_play_hosts_all ignores the order."""

from __future__ import annotations

from itertools import chain, repeat
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.helpers import pct_to_int


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        play = self._task.get_play()
        if play.order == "shuffle" and play.serial:
            raise AnsibleActionFail(
                "slipway plans the play's batches before the first one, "
                "so with serial the play cannot have order: shuffle. Nothing was changed."
            )
        inventory = self._task.get_variable_manager()._inventory
        hosts = inventory.get_hosts(play.hosts, ignore_restrictions=True, order=play.order)
        sizes = [pct_to_int(size, len(hosts)) for size in play.serial or [0]]
        batches: dict[str, int] = {}
        for batch, size in enumerate(chain(sizes, repeat(sizes[-1]))):
            members = hosts[len(batches) :][: size if size > 0 else None]
            if not members:
                break
            batches.update((host.name, batch) for host in members)
        return {"changed": False, "hosts": list(batches), "batches": batches}
