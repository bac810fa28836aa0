"""The permit: a file that is there for as long as this run holds the roll's lock.

Its modification time is when the lock expires. The keeper moves that on, and removes the file if the lock is
taken. It lies in Ansible's own temporary folder, so it never outlives the run.
"""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import sys
import time
from pathlib import Path

from ansible import constants

from .console import reporting

PERMIT = Path(constants.DEFAULT_LOCAL_TMP, "slipway-permit")
A_YEAR = 365 * 24 * 3600


def grant() -> None:
    """For a run that no keeper follows."""
    PERMIT.touch()
    os.utime(PERMIT, (time.time(), time.time() + A_YEAR))


def withdraw() -> None:
    PERMIT.unlink(missing_ok=True)


def holds(api_may_be_away: bool, timeout: float) -> bool:
    """An expired lock may have been taken unseen, so this waits for the keeper to renew it."""
    deadline = time.time() + (timeout or A_YEAR)
    try:
        with reporting(lambda: "waiting for the API server to confirm that this run still holds the lock"):
            while PERMIT.stat().st_mtime < time.time() and not api_may_be_away:
                if time.time() > deadline:
                    withdraw()
                time.sleep(0.2)
    except FileNotFoundError:
        return False
    return True


@functools.cache
def fail_if_left_open() -> None:
    """After end_play or end_host in a play of the user's own, no task of the role is left to fail the run."""

    def check() -> None:
        if not PERMIT.exists():
            return
        print(
            "The roll is unfinished: the run ended before its nodes were verified, perhaps at a meta task "
            "such as end_play. See slipway status, and run the same playbook again.",
            file=sys.stderr,
            flush=True,
        )
        sys.stdout.flush()
        shutil.rmtree(PERMIT.parent, ignore_errors=True)
        os._exit(2)

    atexit.register(check)
