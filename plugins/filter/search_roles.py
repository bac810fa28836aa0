"""For the role. Roles are looked for in Ansible's main process, so it belongs in a meta task's condition."""

from __future__ import annotations

from collections.abc import Callable

from ..plugin_utils.task_files import search_roles_beside

DOCUMENTATION = """
name: search_roles
short_description: Add the roles folder beside each task file to the search path
description: It is for the role slipway.k8s.node_upgrade alone, and always gives true.
options:
  _input:
    description: The paths of task files.
    type: list
    elements: str
"""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., bool]]:
        return {"search_roles": search_roles_beside}
