"""Has the run's keeper take a step, which is quicker than to start the module."""

from __future__ import annotations

import json
import socket
import uuid
from pathlib import Path
from typing import Any

from .console import reporting
from .permit import PERMIT

NO_NEWS = "waiting for the API server"


def ask(args: dict[str, Any]) -> dict[str, Any] | None:
    """None if no keeper gives a whole answer. Every step may be taken again."""
    progress = PERMIT.with_name(f"progress-{uuid.uuid4()}")
    request = json.dumps({**args, "_ansible_progress_file": str(progress)}, default=str)
    try:
        with socket.socket(socket.AF_UNIX) as keeper, reporting(lambda: _news_in(progress)):
            keeper.connect(str(PERMIT.with_name("keeper")))
            keeper.sendall(f"{request}\n".encode())
            return dict(json.load(keeper.makefile("rb")))
    except (OSError, ValueError):
        return None


def _news_in(progress: Path) -> str:
    return progress.read_text(encoding="utf-8", errors="replace") if progress.exists() else NO_NEWS
