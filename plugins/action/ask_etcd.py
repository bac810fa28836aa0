"""For the role: asks the members of etcd how they are. It reports, and does not fail."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.etcd import ask_etcd
from ..plugin_utils.host import HostAction


class ActionModule(HostAction):
    _VALID_ARGS = frozenset(["question", "wait"])

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args = self._task.args
        return {"changed": False, "etcd": ask_etcd(self, args["question"], float(args.get("wait", 0)))}
