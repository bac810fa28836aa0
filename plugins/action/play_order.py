"""For the role: the play's hosts in the order of their turns, which ansible_play_hosts_all does not follow."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase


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
        return {"changed": False, "hosts": [host.name for host in hosts]}
