"""What the role's plugins hand to each other. Each task has a process of its own, so they use files.

The folder lies in Ansible's private temporary one, and goes with the run. `run` holds the module's latest
answer and the role's place in the playbook; each host has a file for its task files and its report.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from ansible import constants

FOLDER = Path(constants.DEFAULT_LOCAL_TMP, "slipway")
# The steps on hosts that need no task file, and so fit between any two calls.
READINGS = ("look", "read", "reread")


def _path(host: str | None) -> Path:
    return FOLDER / ("run" if host is None else f"host-{hashlib.sha256(host.encode()).hexdigest()}")


def load(host: str | None = None) -> dict[str, Any]:
    """The run's file, or a host's. Empty where there is none yet."""
    path = _path(host)
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def save(content: dict[str, Any], host: str | None = None) -> None:
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    _path(host).write_text(json.dumps(content, default=str), encoding="utf-8")


def order_for(run: dict[str, Any], host: str) -> str | None:
    """The step that this host has been told to take."""
    order = run.get("order") or {}
    return str(order["step"]) if host in order.get("hosts", []) else None
