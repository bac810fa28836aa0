"""Speaks to the operator during a task, which neither a module nor the default callback can."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ansible.utils.display import Display

from ansible import constants

FIRST_REPORT_SECONDS = 5
REPORT_SECONDS = 20


def is_heard() -> bool:
    """False where standard output is a callback's JSON, and a program reads that."""
    return "json" not in constants.DEFAULT_STDOUT_CALLBACK


def say(text: str) -> None:
    """Prints a message, but never into a callback's JSON."""
    Display().display(text, stderr=not is_heard())


@contextmanager
def reporting(describe: Callable[[], str]) -> Iterator[None]:
    """Says now and then what the code inside is waiting for, and for how long."""
    ended = threading.Event()
    began = time.monotonic()

    def report() -> None:
        pause = FIRST_REPORT_SECONDS
        while not ended.wait(pause):
            say(f"after {time.monotonic() - began:.0f} s: {describe()}")
            pause = REPORT_SECONDS

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
