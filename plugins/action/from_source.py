"""Runs a module in a copy of the source, or says how to build it. A built collection does not use this."""

from typing import Any

from ansible.plugins.action.normal import ActionModule as Normal

from ..plugin_utils.built import require_built


class ActionModule(Normal):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Any:
        require_built()
        return super().run(tmp, task_vars)
