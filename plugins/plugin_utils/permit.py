"""The permit, which each of the user's tasks asks for. src/steps/roll/keep.ts writes its files."""

import time
from typing import Any

from .console import reporting
from .run_folder import FOLDER

PERMIT = FOLDER / "permit"
PULSE = FOLDER / "keeper"
LONGEST_SILENCE = 5


def refusal(run: dict[str, Any], host: str, step: str | None) -> str | None:
    """Why no further task may begin on the host. Once it has said so, it does for the rest of the run."""
    node = run.get("hosts", {}).get(host, {})
    withdrawn = FOLDER / f"withdrawn-{node.get('name')}"
    if not run.get("run", {}).get("hasKeeper"):
        return "the run has ended" if "end" in run and step != "preflight" else None
    if step == "upgrade" and (FOLDER / f"uncordoned-{node['name']}").exists():
        return "someone has uncordoned the node, so it may have pods again"
    if not withdrawn.exists():
        # The API server may be away because this node's tasks have stopped it.
        why = _lock_trouble(float(run["timeout"]), may_expire=bool(node.get("control_plane")))
        if not why:
            return None
        withdrawn.write_text(why, encoding="utf-8")
    return withdrawn.read_text(encoding="utf-8")


def _lock_trouble(timeout: float, *, may_expire: bool) -> str | None:
    """An expired lock may have been taken unseen, so this waits for the keeper to renew it."""
    began = time.time()
    try:
        with reporting(lambda: "waiting for the API server to confirm that this run still holds the lock"):
            while PERMIT.stat().st_mtime < time.time() and not may_expire:
                if PULSE.stat().st_mtime < time.time() - LONGEST_SILENCE:
                    return "the process that keeps the roll's lock was killed or stopped"
                if 0 < timeout < time.time() - began:
                    return "the API server did not confirm that this run still holds the lock"
                time.sleep(0.2)
    except FileNotFoundError:
        return "this run has lost the roll's lock"
    return None
