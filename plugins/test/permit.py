"""For the role: the condition on each of the user's tasks."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable

from ..plugin_utils import permit

DOCUMENTATION = """
name: permit
short_description: Whether this run still holds the roll's lock
description: The role slipway.k8s.node_upgrade asks this before each of your tasks. It is for the role alone.
options:
  _input:
    description: The value of slipway_node. The API server may be away while a control-plane node is upgraded.
    type: dict
  timeout:
    description: Seconds to wait for an expired lock to be renewed; 0 for no limit.
    type: float
  own:
    description: True for a meta task of the role itself, which does not end the play.
    type: bool
"""


def has_permit(node: dict[str, object], timeout: float, *, own: bool = False) -> bool:
    # Only a meta task's condition is evaluated in Ansible's main process.
    if not own and multiprocessing.parent_process() is None:
        permit.fail_if_left_open()
    return permit.holds(bool(node.get("control_plane")), float(timeout))


class TestModule:
    def tests(self) -> dict[str, Callable[..., bool]]:
        return {"permit": has_permit}
